#include "verbs/gc/gc.h"

/* CPython's own probes cannot serve -f, as their stacks may be cut short or unknown. */
static const EsNeed *choose_needs(const EsConfig *config)
{
    return config->functions ? es_gc_probed_needs : es_gc_needs;
}

const EsVerb es_gc_verb = {
    .contents = {"gc",
                 "Pauses for garbage collection",
                 {&es_generations_schema, &es_pauses_schema},
                 &(const EsPresenter){es_print_gc}},
    .summary = "the garbage collector's pauses, and what sets them off",
    .examples = "  sudo evalsnoop gc -p 1234 -d 30s\n"
                "  sudo evalsnoop gc -o pauses.html -- python3 app.py\n",
    .needs = es_gc_needs,
    .choose_needs = choose_needs,
    .config_size = sizeof(EsConfig),
    .options = {es_no_options, es_under_options, es_table_options, es_duty_options},
};
