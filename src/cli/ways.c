#include "cli/ways.h"

#include <string.h>

#include "base/text.h"
#include "recording/save.h"
#include "session/agent_hints.h"
#include "sources/probes/features.h"
#include "target/process/proc.h"
#include "target/process/service.h"
#include "verbs/table.h"

/* The names of the verbs that can trace this interpreter as it is. */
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

/* Returns the name of the way, and sets `detail`. */
static const char *way_into(guint pid, const EsInterpreter *interpreter, char **detail)
{
    g_autoptr(GError) error = NULL;
    gboolean is_stock = es_interpreter_is_stock(interpreter);
    if (es_features_check(interpreter, 0, &error)) {
        *detail = g_strdup(is_stock ? "the agent is loaded" : "it is a probed build");
        return is_stock ? "agent" : "probed";
    }
    if (!es_lacks_agent(error)) {
        *detail = g_strndup(error->message, strcspn(error->message, "\n"));
        return "refused";
    }
    if (interpreter->provider.image) {
        *detail = g_strdup("the agent is loaded, but its verdict cannot be read yet");
        return "agent";
    }
    g_autofree char *how = es_how_to_restart(pid);
    g_autofree char *words = g_strconcat("exact counts need --inject, or a restart ", how, NULL);
    *detail = es_text_printable(words);
    return "inject";
}

static json_t *describe(guint pid, const EsInterpreter *interpreter)
{
    const EsImage *image = interpreter->image;
    g_autofree char *command = es_proc_command(pid);
    g_autofree char *path = es_text_valid(image->path, strlen(image->path));
    g_autofree char *detail = NULL;
    const char *way = way_into(pid, interpreter, &detail);
    json_t *process = json_pack("{si ss ss ss sb so ss ss}", "pid", (int)pid, "command", command,
                                "runtime", image->runtime, "image", path, "probes",
                                es_provider_counts(&interpreter->provider), "verbs",
                                verbs_for(interpreter), "way", way, "detail", detail);
    g_auto(EsService) service = es_service_of(pid);
    es_service_save(&service, process);
    return process;
}

json_t *es_describe_interpreters(guint *hidden)
{
    json_t *processes = json_array();
    *hidden = 0;
    g_autoptr(GArray) pids = es_proc_list();
    for (guint i = 0; i < pids->len; i++) {
        guint pid = g_array_index(pids, guint, i);
        EsInterpreter found;
        if (!es_proc_check_access(pid, NULL) || !es_interpreter_find(pid, &found, NULL))
            *hidden += es_proc_check_pid(pid, NULL);
        else if (found.image)
            json_array_append_new(processes, describe(pid, &found));
    }
    return processes;
}
