#include "cli/verb.h"
#include "export/text/text.h"
#include "sources/probes/probes.h"

static const EsOption view_options[] = {
    {"hist", 0, ES_OPTION_FLAG, NULL, "draw each function's histogram of latencies"},
    {"sort", 0, ES_OPTION_TEXT, "KEY", "order the rows by", "total", .choices = es_calls_orders},
    {NULL},
};

const EsVerb es_verb_calls = {
    .name = "calls",
    .place = 30,
    .summary = "how often each function is called, and how long it takes",
    .examples = "  sudo evalsnoop calls --sort self -- python3 app.py\n"
                "  sudo evalsnoop calls -p 1234 -f 'Order.*' -f 'views.py:*' --hist\n",
    .run = es_verb_trace,
    .options = {es_function_options, es_probe_options},
    .view_options = view_options,
    .can_estimate = TRUE,
    .collector = &es_calls_collector,
    .print = es_print_calls,
};
