#include "collect/probes/probes.h"

static void fold(EsProbes *probes, const struct es_tally_key *key, const struct es_tally *tally)
{
    if ((key->key.tag & EVALSNOOP_TAG_KIND) != EVALSNOOP_KIND_PAUSE)
        return;
    g_autoptr(GArray) histogram = es_tally_histogram(key, tally);
    EsCell generation[] = {
        [ES_PROCESS_COLUMN].number = key->process,
        [ES_GENERATION_NUMBER].number = key->key.other,
        [ES_GENERATION_TOTAL].number = tally->sum[0],
        [ES_GENERATION_COLLECTIONS].number = tally->count,
        [ES_GENERATION_COLLECTED].number = tally->sum[1],
        [ES_GENERATION_MIN].number = tally->min,
        [ES_GENERATION_MAX].number = tally->max,
        [ES_GENERATION_HISTOGRAM].histogram = histogram,
    };
    EsCell pause[] = {
        [ES_PROCESS_COLUMN].number = key->process,
        [ES_PAUSE_GENERATION].number = key->key.other,
        [ES_PAUSE_FRAMES].stack = es_probes_stack(probes, key->key.id),
        [ES_PAUSE_TOTAL].number = tally->sum[0],
        [ES_PAUSE_COLLECTIONS].number = tally->count,
        [ES_PAUSE_MAX].number = tally->max,
    };
    if (es_probes_add_row(probes, &es_generations_schema, generation, tally->count))
        es_probes_add_detail(probes, &es_pauses_schema, pause, tally->count);
}

const EsProbeVerb es_gc_verb = {.features = EVALSNOOP_FEATURE_GC, .fold = fold};
