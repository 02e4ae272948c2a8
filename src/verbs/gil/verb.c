#include "verbs/gil/gil.h"

const EsVerb es_gil_verb = {
    .contents = {"gil",
                 "Who waited for the GIL, and who held it",
                 {&es_threads_schema, &es_holders_schema},
                 &(const EsPresenter){es_print_gil}},
    .summary = "who waits for the GIL, and who holds it meanwhile",
    .examples = "  sudo evalsnoop gil -p 1234 -d 10s\n"
                "  sudo evalsnoop gil -o holders.html -- python3 app.py\n",
    .needs = es_gil_needs,
    .config_size = sizeof(EsConfig),
    .options = {es_no_options, es_table_options, es_duty_options},
};
