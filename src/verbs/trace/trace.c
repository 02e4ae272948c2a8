#include "base/error.h"
#include "cli/verb.h"
#include "export/text/text.h"
#include "session/run.h"
#include "verbs/trace/collect.h"

static const EsOption view_options[] = {
    {"sort", 0, ES_OPTION_TEXT, "KEY", "order the rows of a saved trace by", "start",
     .choices = es_trace_orders},
    {NULL},
};

static gboolean check_events(const EsOptions *options, GError **error)
{
    gboolean has_events = es_options_given(options, "events") || es_options_given(options, "event");
    return !has_events || !es_options_given(options, "slower-than") ||
           es_misuse(error, "find the slow calls first, then trace them with -f and --events",
                     "--events does not go with --slower-than, which sends only the ends of calls");
}

static gboolean finish(EsRecording *recording, void *timeline, GError **error)
{
    return es_trace_log_finish(timeline, recording, error);
}

static void begin(const EsRecording *recording, void *timeline)
{
    es_trace_log_set_origin(timeline, recording->start_unix_ns);
}

/* As when the disk is full, or `| head` has had enough. */
static gboolean goes_on(void *timeline, gboolean has_target)
{
    return has_target && !es_trace_log_has_failed(timeline);
}

static gboolean check_output(void *timeline, GError **error)
{
    return es_trace_log_check(timeline, error);
}

static int run(const EsVerb *verb, const EsOptions *options, GError **error)
{
    if (!es_check_target(verb->name, options, error) || !check_events(options, error))
        return -1;
    if (!es_trace_log_is_chosen(options))
        return es_verb_trace(verb, options, error);
    g_autoptr(EsTraceLog) timeline = es_trace_log_open(options, error);
    if (!timeline)
        return -1;
    g_autofree EsCollector *collector = es_trace_collector_for(timeline);
    EsRunHooks hooks = {.opened = begin,
                        .goes_on = goes_on,
                        .output = es_trace_log_spool(timeline),
                        .check_output = check_output};
    return es_run(verb->name, collector, options, finish, &hooks, timeline, error);
}

/* Not named for the verb, since es_verb_trace() runs all the verbs that trace. */
const EsVerb es_verb_timeline = {
    .name = "trace",
    .place = 35,
    .summary = "a timeline of chosen functions",
    .examples = "  sudo evalsnoop trace -f 'Order.*' -- python3 app.py\n"
                "  sudo evalsnoop trace -p 1234 --slower-than 5ms\n"
                "  sudo evalsnoop trace -p 1234 -f 'views.py:*' -d 10 -o app.trace.json\n"
                "  sudo evalsnoop trace -f 'solver.py:*' --format pfw -- python3 job.py\n",
    .run = run,
    .options = {es_function_options, es_trace_options, es_trace_log_options, es_probe_options},
    .view_options = view_options,
    .collector = &es_trace_collector,
    .print = es_print_trace,
};
