/* The commands that trace and then report: each verb by itself, and `record` for several. */
#include <string.h>

#include "base/error.h"
#include "cli/command.h"
#include "cli/drill_options.h"
#include "cli/formats.h"
#include "cli/shared_options.h"
#include "export/graph/graph.h"
#include "export/output.h"
#include "sources/duty.h"

typedef struct {
    EsRun run;
    EsOutputChoice output;
    const EsVerb *verb;               /* NULL for `record` */
    const EsTimelineFormat *timeline; /* the format, if events are written as they arrive */
    const char *verbs;                /* of `record` */
    gboolean has_verbs;
    EsOutput *opened;
    EsOption sort[2];
} Tracing;

static void clear(gpointer values)
{
    Tracing *tracing = values;
    es_run_clear(&tracing->run);
    g_hash_table_unref(tracing->output.view.configs);
}

static void begin_binding(Tracing *tracing)
{
    tracing->run.plans = g_ptr_array_new_with_free_func(g_free);
    tracing->output.view.configs = g_hash_table_new(NULL, NULL);
}

static void bind_verb(EsParser *parser, Tracing *tracing, const EsVerb *verb)
{
    EsPlan *plan = es_verb_plan(verb);
    g_ptr_array_add(tracing->run.plans, plan);
    g_hash_table_insert(tracing->output.view.configs, (gpointer)plan->contents, plan->config);
    for (const EsOption *const *group = verb->options; *group; group++)
        es_parser_bind(parser, *group, plan->config);
    es_bind_drill_options(parser, plan->contents, &tracing->output.view);
}

static void bind_run(EsParser *parser, Tracing *tracing, const EsOption *own_format)
{
    es_parser_bind(parser, es_run_options, &tracing->run);
    es_parser_bind(parser, es_interval_options, &tracing->run);
    es_parser_bind(parser, own_format, &tracing->output);
    es_parser_bind(parser, es_output_options, &tracing->output);
    es_declare_sort(tracing->sort, tracing->verb ? &tracing->verb->contents : NULL);
    es_parser_bind(parser, tracing->sort, &tracing->output.view);
}

/* Under -f the probes of `calls` would see neither the callers nor the callees. So for a view of
 * those, all functions are traced, and -f only chooses among them. */
static void hand_functions_to_view(EsPlan *plan, EsView *view)
{
    view->functions = plan->config->functions ? plan->config->functions : view->functions;
    if (!plan->config->functions || !(view->tree || view->callers) ||
        !es_contents_have(plan->contents, es_has_edges))
        return;
    plan->config->functions = NULL;
    es_say("note: --%s traces every function, at the cost of `calls` without -f",
           view->tree ? "tree" : "callers");
}

/* A flag of a verb may change what its recording holds. */
static void settle_contents(Tracing *tracing)
{
    GHashTable *configs = tracing->output.view.configs;
    for (guint i = 0; i < tracing->run.plans->len; i++) {
        EsPlan *plan = tracing->run.plans->pdata[i];
        json_auto_t *settings = json_object();
        for (const EsOption *const *group = plan->options; *group; group++)
            es_options_describe(*group, plan->config, settings);
        g_hash_table_remove(configs, plan->contents);
        plan->contents = es_contents_under(plan->contents, settings);
        g_hash_table_insert(configs, (gpointer)plan->contents, plan->config);
    }
}

static const EsContents *contents_of(const Tracing *tracing)
{
    return tracing->verb ? ((const EsPlan *)tracing->run.plans->pdata[0])->contents
                         : &es_record_contents;
}

static gboolean check_plans(Tracing *tracing, GError **error)
{
    for (guint i = 0; i < tracing->run.plans->len; i++) {
        EsPlan *plan = tracing->run.plans->pdata[i];
        const EsVerb *verb = es_verb_named(plan->contents->verb);
        if (verb->check && !verb->check(plan->config, &tracing->output.view, error))
            return FALSE;
        hand_functions_to_view(plan, &tracing->output.view);
        if (verb->choose_needs)
            plan->needs = verb->choose_needs(plan->config);
        es_duty_apply(plan);
    }
    return es_check_drill_options(&tracing->output.view, contents_of(tracing), error);
}

static gboolean write_report(EsRecording *whole, void *values, GError **error)
{
    const Tracing *tracing = values;
    json_t *verbs = json_array();
    const GPtrArray *plans = tracing->run.plans;
    for (guint i = 0; i < plans->len; i++)
        json_array_append_new(verbs, json_string(((EsPlan *)plans->pdata[i])->contents->verb));
    json_object_set_new(whole->settings, "verbs", verbs);
    return es_output_write(tracing->opened, tracing->verb ? whole->parts->pdata[0] : whole, error);
}

static gboolean check_output(void *values, GError **error)
{
    return es_output_check(((const Tracing *)values)->opened, error);
}

static int run(EsParser *parser, void *values, GError **error)
{
    Tracing *tracing = values;
    if (tracing->timeline)
        return tracing->verb->stream(&tracing->run, tracing->timeline, &tracing->output.view,
                                     error);
    g_autoptr(EsOutput) output = tracing->opened = es_output_open(&tracing->output.view, error);
    if (!output)
        return -1;
    EsRunHooks hooks = {
        .report = write_report, .output = es_output_spool(output), .check_output = check_output};
    return es_run(&tracing->run, &hooks, tracing, error);
}

/* One verb */

static void bind_one(const EsCommand *command, EsParser *parser, void *values)
{
    static const char *const timeline_formats[] = {"text", "jsonl", "chrome", "pfw",
                                                   "json", "html",  "csv",    NULL};
    static const EsOption with_timelines[] = {
        {"format", 0, ES_TEXT(EsOutputChoice, format), "NAME",
         "the output format, which is by default that of FILE's suffix, or else text",
         .choices = timeline_formats},
        {NULL},
    };
    Tracing *tracing = values;
    begin_binding(tracing);
    bind_verb(parser, tracing, tracing->verb = es_verb_named(command->name));
    bind_run(parser, tracing, tracing->verb->stream ? with_timelines : es_no_options);
    es_parser_bind(parser, es_selection_options, &tracing->output);
}

static gboolean choose_format(Tracing *tracing, GError **error)
{
    EsOutputChoice *output = &tracing->output;
    const EsVerb *verb = tracing->verb;
    if (verb->stream &&
        (tracing->timeline = es_timeline_format(output->format, output->view.output)))
        return TRUE;
    if (!es_format_choose(output, contents_of(tracing), error) ||
        !es_check_selection(&output->view, contents_of(tracing), error))
        return FALSE;
    if (verb->stream && output->view.format == &es_text_format)
        tracing->timeline = es_timeline_format(es_text_format.name, NULL);
    return TRUE;
}

static gboolean check_one(EsParser *parser, void *values, GError **error)
{
    Tracing *tracing = values;
    settle_contents(tracing);
    tracing->output.view.is_repeated = tracing->run.interval_ns != 0;
    return es_check_target(parser, &tracing->run, FALSE, error) && choose_format(tracing, error) &&
           check_plans(tracing, error);
}

EsCommand es_verb_command(const EsVerb *verb)
{
    return (EsCommand){verb->contents.verb,
                       verb->summary,
                       "(" ES_TARGETS ")",
                       verb->examples,
                       sizeof(Tracing),
                       bind_one,
                       check_one,
                       run,
                       clear};
}

/* Several verbs */

static void bind_record(const EsCommand *command, EsParser *parser, void *values)
{
    static const EsOption options[] = {
        {"verbs", 0, ES_TEXT(Tracing, verbs), "LIST", "the verbs to run, with commas between them",
         "profile,calls,allocs,gc", .given = offsetof(Tracing, has_verbs)},
        {NULL},
    };
    static const EsOption format[] = {
        {"format", 0, ES_TEXT(EsOutputChoice, format), "NAME",
         "text, json or html (default: by FILE's suffix, else text)"},
        {NULL},
    };
    begin_binding(values);
    es_parser_bind(parser, options, values);
    bind_run(parser, values, format);
    for (const EsVerb *const *verb = es_verbs; *verb; verb++) {
        if ((*verb)->look)
            continue;
        es_allow_drill_options(parser, &(*verb)->contents);
        for (const EsOption *const *group = (*verb)->options; *group; group++)
            es_parser_allow(parser, *group, (*verb)->contents.verb);
    }
}

static gboolean bind_chosen_verbs(EsParser *parser, Tracing *tracing, GError **error)
{
    g_auto(GStrv) names = g_strsplit(tracing->verbs, ",", 0);
    for (char **name = names; *name; name++) {
        const EsVerb *verb = es_verb_choose("verbs", g_strstrip(*name), error);
        if (!verb)
            return FALSE;
        if (!g_hash_table_contains(tracing->output.view.configs, &verb->contents))
            bind_verb(parser, tracing, verb);
    }
    return es_parser_settle(parser, "this set of verbs", "add such a verb to --verbs", error);
}

static gboolean check_record(EsParser *parser, void *values, GError **error)
{
    Tracing *tracing = values;
    if (!bind_chosen_verbs(parser, tracing, error))
        return FALSE;
    settle_contents(tracing);
    /* The default set takes whatever the interpreter offers. But a verb that was given an option of
     * its own has been asked for. */
    for (guint i = 0; i < tracing->run.plans->len; i++) {
        EsPlan *plan = tracing->run.plans->pdata[i];
        plan->is_optional = !tracing->has_verbs && !es_parser_has_set_only(parser, plan->config);
    }
    tracing->output.view.is_repeated = tracing->run.interval_ns != 0;
    return es_check_target(parser, &tracing->run, FALSE, error) &&
           es_format_choose(&tracing->output, &es_record_contents, error) &&
           check_plans(tracing, error);
}

const EsCommand es_record_command = {
    .name = "record",
    .summary = "several verbs in one run, and one file or page",
    .operands = "(" ES_TARGETS ")",
    .examples =
        "  sudo evalsnoop record -o app.html -- python3 app.py\n"
        "  sudo evalsnoop record --verbs calls,gil,profile --wall -p 1234 -d 30 -o run.json\n"
        "  evalsnoop report run.json --part profile -o cpu.svg\n",
    .size = sizeof(Tracing),
    .bind = bind_record,
    .check = check_record,
    .run = run,
    .clear = clear,
};
