#include "cli/verb.h"
#include "export/text/text.h"
#include "sources/probes/probes.h"

const EsVerb es_verb_gil = {
    .name = "gil",
    .place = 38,
    .summary = "who waits for the GIL, and who holds it meanwhile",
    .examples = "  sudo evalsnoop gil -p 1234 -d 10s\n"
                "  sudo evalsnoop gil -o holders.html -- python3 app.py\n",
    .run = es_verb_trace,
    .options = {es_probe_options},
    .can_estimate = TRUE,
    .collector = &es_gil_collector,
    .print = es_print_gil,
};
