#include "verbs/gc/collect.h"

void es_gc_add(EsProbes *probes, const EsCollections *collections)
{
    EsCell generation[] = {
        [ES_PROCESS_COLUMN].number = collections->process,
        [ES_GENERATION_NUMBER].number = collections->generation,
        [ES_GENERATION_TOTAL].number = collections->total_ns,
        [ES_GENERATION_COLLECTIONS].number = collections->count,
        [ES_GENERATION_COLLECTED].number = collections->collected,
        [ES_GENERATION_MIN].number = collections->min_ns,
        [ES_GENERATION_MAX].number = collections->max_ns,
        [ES_GENERATION_HISTOGRAM].histogram = collections->histogram,
    };
    EsCell pause[] = {
        [ES_PROCESS_COLUMN].number = collections->process,
        [ES_PAUSE_GENERATION].number = collections->generation,
        [ES_PAUSE_FRAMES].stack = collections->stack,
        [ES_PAUSE_TOTAL].number = collections->total_ns,
        [ES_PAUSE_COLLECTIONS].number = collections->count,
        [ES_PAUSE_MAX].number = collections->max_ns,
    };
    if (es_probes_add_row(probes, &es_generations_schema, generation, collections->count))
        es_probes_add_detail(probes, &es_pauses_schema, pause, collections->count);
}

static void fold(EsProbes *probes, const struct es_tally_key *key, const struct es_tally *tally)
{
    if ((key->key.tag & EVALSNOOP_TAG_KIND) != EVALSNOOP_KIND_PAUSE)
        return;
    g_autoptr(GArray) histogram = es_tally_histogram(key, tally);
    EsCollections collections = {
        .process = key->process,
        .generation = key->key.other,
        .stack = es_probes_stack(probes, key->key.id),
        .count = tally->count,
        .collected = tally->sum[1],
        .total_ns = tally->sum[0],
        .min_ns = tally->min,
        .max_ns = tally->max,
        .histogram = histogram,
    };
    es_gc_add(probes, &collections);
}

const EsProbeVerb es_gc_verb = {.features = EVALSNOOP_FEATURE_GC, .fold = fold};
