#include "collect/probes/probes.h"

static void add_thread(EsProbes *probes, guint64 id, EsCell *row)
{
    const EsName *thread = es_probes_name(probes, id);
    row[ES_PROCESS_COLUMN].number = thread->process;
    row[ES_THREAD_TID].number = thread->tid;
    row[ES_THREAD_NAME].text = thread->name;
    es_probes_add_row(probes, &es_threads_schema, row,
                      row[ES_THREAD_WAITS].number + row[ES_THREAD_HOLDS].number);
}

static void fold_waits(EsProbes *probes, const struct es_tally_key *key,
                       const struct es_tally *tally)
{
    g_autoptr(GArray) histogram = es_tally_histogram(key, tally);
    add_thread(probes, key->key.id,
               (EsCell[ES_MAX_COLUMNS]){
                   [ES_THREAD_WAIT].number = tally->sum[0],
                   [ES_THREAD_WAITS].number = tally->count,
                   [ES_THREAD_MIN].number = tally->min,
                   [ES_THREAD_MAX].number = tally->max,
                   [ES_THREAD_HISTOGRAM].histogram = histogram,
               });
}

static void fold(EsProbes *probes, const struct es_tally_key *key, const struct es_tally *tally)
{
    guint kind = key->key.tag & EVALSNOOP_TAG_KIND;
    if (kind == EVALSNOOP_KIND_WAIT)
        fold_waits(probes, key, tally);
    else if (kind == EVALSNOOP_KIND_HOLD)
        add_thread(
            probes, key->key.id,
            (EsCell[ES_MAX_COLUMNS]){
                [ES_THREAD_HOLD].number = tally->sum[0], [ES_THREAD_HOLDS].number = tally->count});
    else if (kind == EVALSNOOP_KIND_BLOCKING)
        es_probes_add_detail(probes, &es_holders_schema,
                             (EsCell[]){
                                 [ES_PROCESS_COLUMN].number = key->process,
                                 [ES_HOLDER_FRAMES].stack = es_probes_stack(probes, key->key.id),
                                 [ES_HOLDER_BLOCKING].number = tally->sum[0],
                                 [ES_HOLDER_HOLDS].number = tally->count,
                             },
                             tally->count);
}

const EsProbeVerb es_gil_verb = {.features = EVALSNOOP_FEATURE_GIL, .fold = fold};

const EsCollector es_gil_collector = ES_PROBE_COLLECTOR(&es_gil_verb);
