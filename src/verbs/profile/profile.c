#include "cli/verb.h"
#include "export/text/text.h"
#include "sources/sampler/sampler.h"

static const EsOption view_options[] = {
    {"lines", 0, ES_OPTION_FLAG, NULL, "list lines, not functions"},
    {"threads", 0, ES_OPTION_FLAG, NULL, "show each thread by itself"},
    {"opcodes", 0, ES_OPTION_FLAG, NULL, "add a histogram of the time in each opcode"},
    {NULL},
};

const EsVerb es_verb_profile = {
    .name = "profile",
    .place = 50,
    .summary = "where time goes: by function, line or opcode; needs no probes",
    .examples = "  sudo evalsnoop profile -p 1234 -d 30\n"
                "  sudo evalsnoop profile --lines -- python3 app.py\n"
                "  sudo evalsnoop profile --native -o app.folded -p 1234\n"
                "  sudo evalsnoop profile --off-cpu --threads -p 1234 -d 5\n",
    .run = es_verb_trace,
    .options = {es_profile_options},
    .view_options = view_options,
    .collector = &es_profile_collector,
    .print = es_print_profile,
};
