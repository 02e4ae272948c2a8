#include "cli/verb.h"
#include "export/text/text.h"
#include "sources/probes/probes.h"

static const EsOption view_options[] = {
    {"pairs", 0, ES_OPTION_FLAG, NULL, "also show which opcodes follow which"},
    {"base", 0, ES_OPTION_FLAG, NULL, "fold specialised opcodes into their families"},
    {NULL},
};

const EsVerb es_verb_opcodes = {
    .name = "opcodes",
    .place = 10,
    .summary = "which bytecodes run, and in which pairs",
    .examples = "  sudo evalsnoop opcodes -- python3 app.py\n"
                "  sudo evalsnoop opcodes -p 1234 -d 10s --pairs --base\n",
    .run = es_verb_trace,
    .options = {es_probe_options},
    .view_options = view_options,
    .can_estimate = TRUE,
    .collector = &es_opcodes_collector,
    .print = es_print_opcodes,
};
