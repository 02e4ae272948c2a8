#include "cli/verb.h"
#include "collect/any_gc.h"
#include "export/text/text.h"
#include "sources/probes/probes.h"

const EsVerb es_verb_gc = {
    .name = "gc",
    .place = 37,
    .summary = "the garbage collector's pauses, and what sets them off",
    .examples = "  sudo evalsnoop gc -p 1234 -d 30s\n"
                "  sudo evalsnoop gc -o pauses.html -- python3 app.py\n",
    .run = es_verb_trace,
    .options = {es_probe_options},
    .can_estimate = TRUE,
    .collector = &es_any_gc_collector,
    .print = es_print_gc,
};
