#include "base/error.h"
#include "verbs/trace/trace.h"

static const EsOption options[] = {
    {"slower-than", 0, ES_DURATION(EsTraceConfig, slower_than_ns), "TIME",
     "only calls that take this long: 5ms, 200us", NULL, 1},
    {"events", 0, ES_FLAG(EsTraceConfig, all_events), NULL,
     "add lines, exceptions and calls of C functions"},
    {"event", 0, ES_LIST(EsTraceConfig, events), "KIND", "add just one of those; repeatable",
     .choices = es_event_kinds},
    ES_LABEL_OPTION(EsTraceConfig),
    {NULL},
};

static EsTimelineContent content_of(const EsConfig *common)
{
    const EsTraceConfig *config = (const EsTraceConfig *)common;
    return (EsTimelineContent){.is_filtered = common->functions != NULL,
                               .only_slow = config->slower_than_ns != 0,
                               .has_details = config->all_events || config->events};
}

static gboolean check(const EsConfig *config, const EsView *view, GError **error)
{
    return !content_of(config).has_details || !content_of(config).only_slow ||
           es_misuse(error, "find the slow calls first, then trace them with -f and --events",
                     "--events does not go with --slower-than, which sends only the ends of calls");
}

static gboolean finish(EsRecording *whole, void *timeline, GError **error)
{
    return es_timeline_finish(timeline, whole->parts->pdata[0], error);
}

/* A write fails when the disk is full, or when `| head` has had enough. */
static gboolean goes_on(void *timeline, gboolean has_target)
{
    return has_target && !es_timeline_has_failed(timeline);
}

static gboolean check_output(void *timeline, GError **error)
{
    return es_timeline_check(timeline, error);
}

static int stream(const EsRun *run, const EsTimelineFormat *format, const EsView *view,
                  GError **error)
{
    EsConfig *config = ((EsPlan *)run->plans->pdata[0])->config;
    g_autoptr(EsTimeline) timeline = es_timeline_open(format, view, content_of(config), error);
    if (!timeline)
        return -1;
    ((EsTraceConfig *)config)->timeline = timeline;
    EsRunHooks hooks = {.report = finish,
                        .goes_on = goes_on,
                        .output = es_timeline_spool(timeline),
                        .check_output = check_output};
    return es_run(run, &hooks, timeline, error);
}

const EsVerb es_trace_verb = {
    .contents = {"trace",
                 "A timeline of calls",
                 {&es_trace_calls_schema},
                 &(const EsPresenter){es_print_trace}},
    .summary = "a timeline of chosen functions",
    .examples = "  sudo evalsnoop trace -f 'Order.*' -- python3 app.py\n"
                "  sudo evalsnoop trace -p 1234 --slower-than 5ms\n"
                "  sudo evalsnoop trace -p 1234 -f 'views.py:*' -d 10 -o app.trace.json\n"
                "  sudo evalsnoop trace -f 'solver.py:*' --format pfw -- python3 job.py\n",
    .needs = es_trace_needs,
    .config_size = sizeof(EsTraceConfig),
    .options = {es_no_options, es_function_options, options, es_table_options},
    .check = check,
    .stream = stream,
};
