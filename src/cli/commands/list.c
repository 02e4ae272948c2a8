#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/shared_options.h"
#include "export/destination.h"
#include "export/text/grid.h"
#include "target/process/proc.h"

/* The names of the verbs that can trace this interpreter. */
static json_t *verbs_for(const EsInterpreter *interpreter)
{
    json_t *names = json_array();
    for (const EsVerb *const *verb = es_verbs; *verb; verb++) {
        g_autofree EsPlan *plan = es_verb_plan(*verb);
        if (es_plan_check(plan, interpreter, NULL))
            json_array_append_new(names, json_string((*verb)->contents.verb));
    }
    return names;
}

static json_t *describe(guint pid, const EsInterpreter *interpreter)
{
    const EsImage *image = interpreter->image;
    g_autofree char *command = es_proc_command(pid);
    g_autofree char *path = es_text_valid(image->path, strlen(image->path));
    return json_pack("{si ss ss ss sb so}", "pid", (int)pid, "command", command, "runtime",
                     image->runtime, "image", path, "probes", interpreter->provider.image != NULL,
                     "verbs", verbs_for(interpreter));
}

static void print_text(const json_t *processes)
{
    g_autoptr(EsGrid) grid = es_grid_new(">PID|RUNTIME|PROBES|VERBS|COMMAND");
    for (gsize i = 0; i < json_array_size(processes); i++) {
        const json_t *process = json_array_get(processes, i);
        const json_t *verbs = json_object_get(process, "verbs");
        g_autoptr(GString) names = g_string_new(json_array_size(verbs) ? "" : "none");
        for (gsize v = 0; v < json_array_size(verbs); v++)
            g_string_append_printf(names, "%s%s", v ? "," : "",
                                   json_string_value(json_array_get(verbs, v)));
        es_grid_addf(grid, "%lld", json_integer_value(json_object_get(process, "pid")));
        es_grid_add(grid, json_string_value(json_object_get(process, "runtime")));
        es_grid_add(grid, json_is_true(json_object_get(process, "probes")) ? "yes" : "no");
        es_grid_add(grid, names->str);
        es_grid_addf(grid, "%.100s", json_string_value(json_object_get(process, "command")));
    }
    if (json_array_size(processes))
        es_grid_print(grid, es_destination_width(STDOUT_FILENO), stdout);
    else
        puts("No Python interpreter was found running.");
}

static int run(EsParser *parser, void *values, GError **error)
{
    if (!es_proc_check_mounted(error))
        return -1;
    json_t *processes = json_array();
    guint hidden = 0;
    g_autoptr(GArray) pids = es_proc_list();
    for (guint i = 0; i < pids->len; i++) {
        guint pid = g_array_index(pids, guint, i);
        EsInterpreter found;
        if (!es_proc_check_access(pid, NULL) || !es_interpreter_find(pid, &found, NULL))
            hidden += es_proc_check_pid(pid, NULL);
        else if (found.image)
            json_array_append_new(processes, describe(pid, &found));
    }
    json_auto_t *report = json_pack("{si ss so si}", "format_version", ES_FORMAT_VERSION, "verb",
                                    "list", "processes", processes, "hidden", (int)hidden);
    if (strcmp(*(const char **)values, "json") == 0) {
        json_dumpf(report, stdout, JSON_COMPACT);
        putchar('\n');
    } else {
        print_text(processes);
    }
    if (hidden && geteuid() != 0)
        es_say("%u processes of other users were not examined; use sudo to see them", hidden);
    return 0;
}

const EsCommand es_list_command = {
    .name = "list",
    .summary = "the interpreters running on this host, and what each offers",
    .operands = "",
    .examples = "  sudo evalsnoop list\n"
                "  sudo evalsnoop list --format json\n",
    .size = sizeof(const char *),
    .bind = es_bind_text_or_json,
    .check = es_check_no_operands,
    .run = run,
};
