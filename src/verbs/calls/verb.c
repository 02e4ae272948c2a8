#include "base/error.h"
#include "verbs/calls/slowest.h"

static const EsOption view_options[] = {
    {"hist", 0, ES_FLAG(EsCallsConfig, hist), NULL, "draw each function's histogram of latencies",
     .is_unsaved = TRUE},
    {NULL},
};

static const EsOption options[] = {
    {"no-time", 0, ES_FLAG(EsCallsConfig, no_time), NULL,
     "only count calls and their callers, which is cheaper"},
    {"slowest", 0, ES_NUMBER(EsCallsConfig, slowest), "N",
     "keep the N slowest calls of each function, and where their time went", NULL, 1,
     EVALSNOOP_MAX_SLOWEST},
    ES_LABEL_OPTION(EsCallsConfig),
    {NULL},
};

static gboolean check(const EsConfig *common, const EsView *view, GError **error)
{
    const EsCallsConfig *config = (const EsCallsConfig *)common;
    if (config->no_time && config->slowest)
        return es_misuse(error, "leave one of them out",
                         "--slowest needs times, and --no-time measures none");
    if (config->label && !config->slowest)
        return es_misuse(error, "add --slowest 5", "only the calls of --slowest have a --label");
    return !config->slowest || !common->duty.period_ns ||
           es_misuse(error, "leave --duty out, and choose fewer functions with -f",
                     "--slowest does not go with --duty, which would miss the slowest calls");
}

static gboolean check_untimed_view(const void *config, GError **error)
{
    return !((const EsCallsConfig *)config)->hist ||
           es_misuse(error, "leave --hist out, or trace without --no-time",
                     "--hist needs times, and --no-time measures none");
}

static const EsContents untimed = {
    "calls",
    "Calls and their callers",
    {&es_untimed_functions_schema, &es_untimed_edges_schema},
    &(const EsPresenter){es_print_untimed_calls, .fold = es_calls_fold,
                         .check = check_untimed_view},
    .label = "calls --no-time",
};

const EsVerb es_calls_verb = {
    .contents = {"calls",
                 "Calls and their latencies",
                 {&es_functions_schema, &es_edges_schema, &es_slowest_schema,
                  &es_slowest_awaits_schema},
                 &(const EsPresenter){es_print_calls, .fold = es_calls_fold,
                                      .columns = es_slowest_columns},
                 .trim = es_slowest_trim,
                 .reducing_flag = "no-time",
                 .reduced = &untimed},
    .summary = "how often each function is called, and how long it takes",
    .examples = "  sudo evalsnoop calls --sort self -- python3 app.py\n"
                "  sudo evalsnoop calls --no-time --callers -f connect -- python3 app.py\n"
                "  sudo evalsnoop calls -p 1234 -f 'Order.*' -f 'views.py:*' --hist\n"
                "  sudo evalsnoop calls -p 1234 -f 'views.py:*' --slowest 5 --label request_id\n",
    .needs = es_calls_needs,
    .config_size = sizeof(EsCallsConfig),
    .options = {view_options, es_function_options, options, es_table_options, es_duty_options},
    .check = check,
    .choose_needs = es_calls_choose_needs,
};
