#include "cli/verb.h"
#include "export/text/text.h"
#include "sources/probes/probes.h"

const EsVerb es_verb_lines = {
    .name = "lines",
    .place = 36,
    .summary = "how often each line runs, and which never do",
    .examples = "  sudo evalsnoop lines -f 'app.py:*' -- python3 app.py\n"
                "  sudo evalsnoop lines -p 1234 -d 1m -o live.lcov\n",
    .run = es_verb_trace,
    .options = {es_function_options, es_probe_options},
    .collector = &es_lines_collector,
    .print = es_print_lines,
};
