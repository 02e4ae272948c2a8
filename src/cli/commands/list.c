#include <string.h>

#include "base/error.h"
#include "cli/shared_options.h"
#include "cli/ways.h"
#include "export/destination.h"
#include "export/text/grid.h"
#include "target/process/proc.h"

static const char *text_of(const json_t *process, const char *key)
{
    return json_string_value(json_object_get(process, key));
}

/* Explains the ways that are not simply open. */
static void print_footnotes(const json_t *processes)
{
    gboolean has_inject = FALSE;
    for (gsize i = 0; i < json_array_size(processes); i++) {
        const json_t *process = json_array_get(processes, i);
        has_inject |= strcmp(text_of(process, "way"), "inject") == 0;
        if (strcmp(text_of(process, "way"), "refused") == 0)
            printf("refused, PID %lld: %s\n", json_integer_value(json_object_get(process, "pid")),
                   text_of(process, "detail"));
    }
    if (has_inject)
        puts("inject: exact counts need --inject, or `evalsnoop prepare PYTHON` and a restart");
}

static int compare_services(gconstpointer a, gconstpointer b)
{
    return strcmp(text_of(*(const json_t *const *)a, "service"),
                  text_of(*(const json_t *const *)b, "service"));
}

static void add_row(EsGrid *grid, const json_t *process, gboolean has_pods)
{
    const json_t *verbs = json_object_get(process, "verbs");
    g_autoptr(GString) names = g_string_new(json_array_size(verbs) ? "" : "none");
    for (gsize v = 0; v < json_array_size(verbs); v++)
        g_string_append_printf(names, "%s%s", v ? "," : "",
                               json_string_value(json_array_get(verbs, v)));
    es_grid_addf(grid, "%lld", json_integer_value(json_object_get(process, "pid")));
    es_grid_add(grid, text_of(process, "service"));
    if (has_pods) {
        g_autofree char *pod =
            g_strjoin("/", text_of(process, "namespace"), text_of(process, "pod"), NULL);
        es_grid_add(grid, *pod ? pod : "-");
    }
    es_grid_add(grid, text_of(process, "runtime"));
    es_grid_add(grid, json_is_true(json_object_get(process, "probes")) ? "yes" : "no");
    es_grid_add(grid, names->str);
    es_grid_add(grid, text_of(process, "way"));
    es_grid_addf(grid, "%.100s", text_of(process, "command"));
}

static void print_text(const json_t *processes)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    gboolean has_pods = FALSE;
    for (gsize i = 0; i < json_array_size(processes); i++) {
        g_ptr_array_add(sorted, json_array_get(processes, i));
        has_pods |= text_of(sorted->pdata[i], "pod") != NULL;
    }
    g_ptr_array_sort(sorted, compare_services); /* it is stable, so PIDs stay in order */
    g_autoptr(EsGrid) grid =
        es_grid_new(has_pods ? ">PID|SERVICE|POD|RUNTIME|PROBES|?VERBS|WAY|COMMAND"
                             : ">PID|SERVICE|RUNTIME|PROBES|?VERBS|WAY|COMMAND");
    for (guint i = 0; i < sorted->len; i++)
        add_row(grid, sorted->pdata[i], has_pods);
    if (json_array_size(processes))
        es_grid_print(grid, es_destination_width(STDOUT_FILENO), stdout);
    else
        puts("No Python interpreter was found running.");
    print_footnotes(processes);
}

static int run(EsParser *parser, void *values, GError **error)
{
    if (!es_proc_check_mounted(error))
        return -1;
    guint hidden;
    json_t *processes = es_describe_interpreters(&hidden);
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
