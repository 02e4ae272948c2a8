#include "verbs/dump/dump.h"

static const EsOption options[] = {
    {"native", 0, ES_FLAG(EsDumpConfig, native), NULL,
     "show C frames among the Python ones, in threads that are blocked or stopped"},
    {"label", 0, ES_TEXT(EsDumpConfig, label), "NAME",
     "show the value of the ContextVar of this name, if it is a str or an int"},
    {NULL},
};

const EsVerb es_dump_verb = {
    .contents = {"dump",
                 "What the program is doing",
                 {&es_dump_threads_schema, &es_dump_tasks_schema, &es_dump_awaits_schema,
                  &es_dump_greenlets_schema, &es_dump_source_schema},
                 &(const EsPresenter){es_print_dump, .extend_guide = es_dump_extend_guide}},
    .summary = "the stacks of all threads, tasks and greenlets, now; needs no probes",
    .examples = "  sudo evalsnoop dump -p 1234\n"
                "  sudo evalsnoop dump --native -p 1234\n"
                "  sudo evalsnoop dump --label request_id -p 1234 -o stuck.html\n",
    .needs = es_dump_needs,
    .config_size = sizeof(EsDumpConfig),
    .options = {es_no_options, options},
    .look = es_dump_look,
};
