/* The command of a verb that looks at running processes once, and traces nothing. */
#include "base/error.h"
#include "cli/drill_options.h"
#include "cli/formats.h"
#include "cli/shared_options.h"
#include "export/output.h"

#define TARGETS "-p PID | --service NAME | --cgroup PATH | --all"

typedef struct {
    EsRun run;
    EsOutputChoice output;
    const EsVerb *verb;
    EsPlan *plan;
    EsOption sort[2];
} Look;

static void bind(const EsCommand *command, EsParser *parser, void *values)
{
    static const EsOption targets[] = {
        {"pid", 'p', ES_NUMBER(EsRun, scope.pid), "PID", "a running process and its descendants",
         NULL, 1, G_MAXINT},
        {"service", 0, ES_TEXT(EsRun, scope.service), "NAME",
         "every interpreter of a service that `evalsnoop list` names"},
        {"cgroup", 0, ES_TEXT(EsRun, scope.cgroup), "PATH",
         "every interpreter in a cgroup and below it"},
        {"all", 0, ES_FLAG(EsRun, scope.all), NULL, "every interpreter"},
        {"no-children", 0, ES_FLAG(EsRun, scope.no_children), NULL, "leave out child processes"},
        {NULL},
    };
    static const EsOption output[] = {
        {"function", 'f', ES_LIST(EsOutputChoice, view.functions), "GLOB",
         "only stacks through a NAME or FILE:NAME that matches; repeatable"},
        {"output", 'o', ES_TEXT(EsOutputChoice, view.output), "FILE",
         "write to FILE, gzipped if its name ends in .gz"},
        {"format", 0, ES_TEXT(EsOutputChoice, format), "NAME",
         "text, json, html, svg, csv, pprof, folded or speedscope (default: by FILE's suffix, else "
         "text)"},
        {"full-paths", 0, ES_FLAG(EsOutputChoice, view.full_paths), NULL,
         "in text, do not shorten paths or fit the terminal"},
        {"table", 0, ES_TEXT(EsOutputChoice, view.table), "NAME",
         "the one table to show, or to export"},
        {NULL},
    };
    Look *look = values;
    look->verb = es_verb_named(command->name);
    look->plan = es_verb_plan(look->verb);
    es_parser_bind(parser, targets, &look->run);
    for (const EsOption *const *group = look->verb->options; *group; group++)
        es_parser_bind(parser, *group, look->plan->config);
    es_bind_drill_options(parser, &look->verb->contents, &look->output.view);
    es_parser_bind(parser, output, &look->output);
    es_declare_sort(look->sort, NULL);
    es_parser_bind(parser, look->sort, &look->output.view);
}

static gboolean check(EsParser *parser, void *values, GError **error)
{
    Look *look = values;
    const EsScope *scope = &look->run.scope;
    const EsVerb *verb = look->verb;
    g_autofree char *hint = g_strdup_printf("use `evalsnoop %s -p PID`, or --service, --cgroup or "
                                            "--all; `evalsnoop list` shows what is running",
                                            verb->contents.verb);
    if (es_parser_command(parser))
        return es_misuse(error, hint, "%s looks at running processes, and launches none",
                         verb->contents.verb);
    if (es_parser_operands(parser)[0])
        return es_misuse(error, hint, "unexpected argument '%s'", es_parser_operands(parser)[0]);
    int targets =
        (scope->pid != 0) + (scope->service != NULL) + (scope->cgroup != NULL) + scope->all;
    if (targets != 1)
        return es_misuse(error, hint, "%s",
                         targets ? "more than one target" : "nothing to look at");
    return es_check_target(parser, &look->run, FALSE, error) &&
           es_format_choose(&look->output, &verb->contents, error) &&
           es_check_selection(&look->output.view, &verb->contents, error) &&
           es_check_drill_options(&look->output.view, &verb->contents, error) &&
           (!verb->check || verb->check(look->plan->config, &look->output.view, error));
}

static int run(EsParser *parser, void *values, GError **error)
{
    Look *look = values;
    EsView *view = &look->output.view;
    view->narrows = view->functions && !view->tree && !view->callers;
    g_autoptr(EsOutput) output = es_output_open(view, error);
    g_autoptr(EsRecording) recording =
        output ? look->verb->look(&look->run.scope, look->plan->config, error) : NULL;
    if (!recording)
        return -1;
    json_object_update(recording->settings, look->run.scope.settings);
    for (const EsOption *const *group = look->verb->options; *group; group++)
        es_options_describe(*group, look->plan->config, recording->settings);
    return es_output_write(output, recording, error) ? 0 : -1;
}

static void clear(gpointer values)
{
    Look *look = values;
    es_run_clear(&look->run);
    g_free(look->plan);
}

EsCommand es_look_command(const EsVerb *verb)
{
    return (EsCommand){verb->contents.verb,
                       verb->summary,
                       "(" TARGETS ")",
                       verb->examples,
                       sizeof(Look),
                       bind,
                       check,
                       run,
                       clear};
}
