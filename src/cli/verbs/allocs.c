#include "cli/verb.h"
#include "collect/probes/probes.h"
#include "export/text.h"

static const EsOption view_options[] = {
    {"sort", 0, ES_OPTION_TEXT, "KEY", "order the rows by", "count", .choices = es_allocs_orders},
    {NULL},
};

const EsVerb es_verb_allocs = {
    .name = "allocs",
    .place = 20,
    .summary = "what is allocated, by type and by size",
    .examples = "  sudo evalsnoop allocs -- python3 app.py\n"
                "  sudo evalsnoop allocs -p 1234 -i 5s --sort bytes\n",
    .run = es_verb_trace,
    .options = {es_probe_options},
    .view_options = view_options,
    .collector = &es_allocs_collector,
    .print = es_print_allocs,
};
