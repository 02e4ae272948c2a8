#include "verbs/calls/calls.h"

static const EsOption view_options[] = {
    {"hist", 0, ES_FLAG(EsCallsConfig, hist), NULL, "draw each function's histogram of latencies",
     .is_unsaved = TRUE},
    {"sort", 0, ES_TEXT(EsCallsConfig, sort), "KEY", "order the rows by", "total",
     .choices = es_calls_orders, .is_unsaved = TRUE},
    {NULL},
};

const EsVerb es_calls_verb = {
    .contents = {"calls",
                 "Calls and their latencies",
                 {&es_functions_schema, &es_edges_schema},
                 &(const EsPresenter){es_print_calls}},
    .summary = "how often each function is called, and how long it takes",
    .examples = "  sudo evalsnoop calls --sort self -- python3 app.py\n"
                "  sudo evalsnoop calls -p 1234 -f 'Order.*' -f 'views.py:*' --hist\n",
    .needs = es_calls_needs,
    .config_size = sizeof(EsCallsConfig),
    .options = {view_options, es_function_options, es_table_options, es_duty_options},
};
