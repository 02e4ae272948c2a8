#include "verbs/lines/coverage.h"

const EsVerb es_lines_verb = {
    .contents = {"lines",
                 "Which lines ran",
                 {&es_lines_schema, &es_source_lines_schema},
                 &(const EsPresenter){es_print_lines, .extend_guide = es_coverage_describe},
                 .rows_per_entry = 16},
    .summary = "how often each line runs, and which never do",
    .examples = "  sudo evalsnoop lines -f 'app.py:*' -- python3 app.py\n"
                "  sudo evalsnoop lines -p 1234 -d 1m -o live.lcov\n",
    .needs = es_lines_needs,
    .config_size = sizeof(EsConfig),
    .options = {es_no_options, es_function_options, es_table_options},
};
