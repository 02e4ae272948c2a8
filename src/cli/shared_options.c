#include "cli/shared_options.h"

#include "base/error.h"
#include "base/units.h"

const EsOption es_run_options[] = {
    {"pid", 'p', ES_NUMBER(EsRun, scope.pid), "PID", "attach to a running process", NULL, 1,
     G_MAXINT},
    {"service", 0, ES_TEXT(EsRun, scope.service), "NAME",
     "trace every interpreter of a service that `evalsnoop list` names"},
    {"cgroup", 0, ES_TEXT(EsRun, scope.cgroup), "PATH",
     "trace every interpreter in a cgroup and below it"},
    {"all", 0, ES_FLAG(EsRun, scope.all), NULL,
     "trace every interpreter, also those that start later"},
    {"no-children", 0, ES_FLAG(EsRun, scope.no_children), NULL, "do not follow child processes"},
    {"inject", 0, ES_FLAG(EsRun, scope.inject), NULL,
     "load the agent into running stock interpreters, if the verb needs it", .is_unsaved = TRUE},
    {"duration", 'd', ES_DURATION(EsRun, duration_ns), "TIME",
     "stop after TIME: 10, 10s, 500ms, 2m", NULL, ES_MILLISECOND},
    {NULL},
};

const EsOption es_interval_options[] = {
    {"interval", 'i', ES_DURATION(EsRun, interval_ns), "TIME", "report each TIME by itself", NULL,
     10 * ES_MILLISECOND},
    {NULL},
};

static const EsOption text_or_json_options[] = {
    {"format", 0, ES_OPTION_TEXT, 0, "NAME", "the output format", "text",
     .choices = (const char *const[]){"text", "json", NULL}},
    {NULL},
};

gboolean es_check_target(const EsParser *parser, EsRun *run, gboolean is_wide_by_default,
                         GError **error)
{
    EsScope *scope = &run->scope;
    run->name = es_parser_name(parser);
    scope->command = es_parser_command(parser);
    g_autofree char *hint = g_strdup_printf("use `evalsnoop %s -p PID` or `evalsnoop %s -- COMMAND "
                                            "[ARG...]`, or --service, --cgroup or --all",
                                            run->name, run->name);
    const char *stray = es_parser_operands(parser)[0];
    if (stray && (!scope->command || stray != scope->command[0]))
        return es_misuse(error, hint, "unexpected argument '%s'", stray);
    int targets = (scope->pid != 0) + (scope->service != NULL) + (scope->cgroup != NULL) +
                  scope->all + (scope->command != NULL);
    if (!targets && is_wide_by_default)
        scope->all = TRUE;
    else if (targets != 1)
        return es_misuse(error, hint, "%s", targets ? "more than one target" : "nothing to trace");
    if (es_scope_is_wide(scope) && scope->no_children)
        return es_misuse(error, "leave it out", "--no-children goes only with -p or a command");
    scope->settings = json_object();
    es_options_describe(es_run_options, run, scope->settings);
    es_options_describe(es_interval_options, run, scope->settings);
    return TRUE;
}

void es_run_clear(gpointer data)
{
    EsRun *run = data;
    json_decref(run->scope.settings);
    g_clear_pointer(&run->plans, g_ptr_array_unref);
}

void es_bind_text_or_json(const EsCommand *command, EsParser *parser, void *format)
{
    es_parser_bind(parser, text_or_json_options, format);
}

gboolean es_check_no_operands(EsParser *parser, void *values, GError **error)
{
    const char *stray = es_parser_operands(parser)[0];
    return !stray || es_misuse(error, "leave it out", "%s takes no argument such as '%s'",
                               es_parser_name(parser), stray);
}

const EsVerb *es_verb_choose(const char *option, const char *name, GError **error)
{
    g_autoptr(GString) hint = g_string_new("choose from:");
    for (const EsVerb *const *verb = es_verbs; *verb; verb++)
        if (!(*verb)->look)
            g_string_append_printf(hint, "%s %s", verb == es_verbs ? "" : ",",
                                   (*verb)->contents.verb);
    const EsVerb *chosen = es_verb_named(name);
    if (chosen && !chosen->look)
        return chosen;
    es_set_error(error, ES_ERROR_USAGE, hint->str, "--%s cannot name '%s'", option, name);
    return NULL;
}
