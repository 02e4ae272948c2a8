/* Collections are seen through our own probes where there are any, and else through CPython's. */
#include "sources/stock_gc.h"
#include "verbs/gc/gc.h"

/* Collections of one generation that one stack set off. */
typedef struct {
    guint64 process; /* its id, or 0 unless processes are kept apart */
    guint64 generation;
    const EsStack *stack;
    guint64 count, collected;
    guint64 total_ns, min_ns, max_ns;
    EsHistogram *histogram;
} Collections;

static void add(EsSubscription *sub, const Collections *collections)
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
    if (es_part_add_row(sub->part, &es_generations_schema, generation, collections->count))
        es_part_add_detail(sub->part, &es_pauses_schema, pause, collections->count);
}

static void fold(EsSubscription *sub, const struct es_tally_key *key, const struct es_tally *tally)
{
    if ((key->key.tag & EVALSNOOP_TAG_KIND) != EVALSNOOP_KIND_PAUSE)
        return;
    g_autoptr(GArray) histogram = es_tally_histogram(key, tally);
    Collections collections = {
        .process = key->process,
        .generation = key->key.other,
        .stack = es_probes_stack(sub, key->key.id),
        .count = tally->count,
        .collected = tally->sum[1],
        .total_ns = tally->sum[0],
        .min_ns = tally->min,
        .max_ns = tally->max,
        .histogram = histogram,
    };
    add(sub, &collections);
}

static const EsProbeConsumer consumer = {.features = EVALSNOOP_FEATURE_GC, .fold = fold};

static void take_pause(EsSubscription *sub, const EsPause *pause)
{
    g_autoptr(GArray) histogram = NULL;
    es_histogram_add(&histogram, evalsnoop_bucket(pause->pause_ns), 1);
    Collections one = {
        .process = sub->config->per_process ? pause->process : 0,
        .generation = pause->generation,
        .stack = pause->stack,
        .count = 1,
        .collected = pause->collected,
        .total_ns = pause->pause_ns,
        .min_ns = pause->pause_ns,
        .max_ns = pause->pause_ns,
        .histogram = histogram,
    };
    add(sub, &one);
}

static gboolean is_stock(const EsInterpreter *interpreter)
{
    return !interpreter->provider.image;
}

static gboolean is_probed(const EsInterpreter *interpreter)
{
    return !is_stock(interpreter);
}

const EsNeed es_gc_needs[] = {
    {&es_probes_source, &consumer, is_probed},
    {&es_stock_gc_source, &(const EsPauseConsumer){take_pause}, is_stock},
    {NULL},
};

const EsNeed es_gc_probed_needs[] = {{&es_probes_source, &consumer}, {NULL}};
