/* A stock interpreter's collections are seen through CPython's own probes if it has those. All
 * others are seen through ours, which a stock interpreter gets from the agent. */
#include "session/capture.h"
#include "sources/stock_gc.h"
#include "verbs/gc/gc.h"

/* Adds a row of the generations table, and its figures again under the stack that set them off. */
static void add(EsSubscription *sub, const EsCell *row, const EsStack *stack)
{
    guint64 count = row[ES_GENERATION_COLLECTIONS].number;
    EsCell pause[] = {
        [ES_PROCESS_COLUMN] = row[ES_PROCESS_COLUMN],
        [ES_PAUSE_GENERATION] = row[ES_GENERATION_NUMBER],
        [ES_PAUSE_FRAMES].stack = stack,
        [ES_PAUSE_TOTAL] = row[ES_GENERATION_TOTAL],
        [ES_PAUSE_COLLECTIONS].number = count,
        [ES_PAUSE_MAX] = row[ES_GENERATION_MAX],
    };
    if (es_part_add_row(sub->part, &es_generations_schema, row, count))
        es_part_add_detail(sub->part, &es_pauses_schema, pause, count);
}

static void fold(EsSubscription *sub, const struct es_tally_key *key, const struct es_tally *tally)
{
    if ((key->key.tag & EVALSNOOP_TAG_KIND) != EVALSNOOP_KIND_PAUSE)
        return;
    /* An agent turns on all that a capture asks for, even where CPython's own probes serve. */
    const EsSource *stock = es_source_peer(sub->source, &es_stock_gc_source);
    if (stock && es_stock_gc_counts(stock, key->process))
        return;
    g_autoptr(GArray) histogram = es_tally_histogram(key, tally);
    EsCell row[] = {
        [ES_PROCESS_COLUMN].number = sub->config->per_process ? key->process : 0,
        [ES_GENERATION_NUMBER].number = key->key.other,
        [ES_GENERATION_TOTAL].number = tally->sum[0],
        [ES_GENERATION_COLLECTIONS].number = tally->count,
        [ES_GENERATION_COLLECTED].number = tally->sum[1],
        [ES_GENERATION_MIN].number = tally->min,
        [ES_GENERATION_MAX].number = tally->max,
        [ES_GENERATION_HISTOGRAM].histogram = histogram,
    };
    add(sub, row, es_probes_stack(sub, key->key.id));
}

static const EsProbeConsumer consumer = {
    .features = EVALSNOOP_FEATURE_GC, .configure = es_probes_count_under, .fold = fold};

static void take_pause(EsSubscription *sub, const EsPause *pause)
{
    g_autoptr(GArray) histogram = NULL;
    es_histogram_add(&histogram, evalsnoop_bucket(pause->pause_ns), 1);
    EsCell row[] = {
        [ES_PROCESS_COLUMN].number = sub->config->per_process ? pause->process : 0,
        [ES_GENERATION_NUMBER].number = pause->generation,
        [ES_GENERATION_TOTAL].number = pause->pause_ns,
        [ES_GENERATION_COLLECTIONS].number = 1,
        [ES_GENERATION_COLLECTED].number = pause->collected,
        [ES_GENERATION_MIN].number = pause->pause_ns,
        [ES_GENERATION_MAX].number = pause->pause_ns,
        [ES_GENERATION_HISTOGRAM].histogram = histogram,
    };
    add(sub, row, pause->stack);
}

static gboolean takes_its_own(const EsInterpreter *interpreter)
{
    return es_interpreter_is_stock(interpreter) && es_has_gc_probes(interpreter);
}

static gboolean takes_ours(const EsInterpreter *interpreter)
{
    return !takes_its_own(interpreter);
}

const EsNeed es_gc_needs[] = {
    {&es_probes_source, &consumer, takes_ours},
    {&es_stock_gc_source, &(const EsPauseConsumer){take_pause}, takes_its_own},
    {NULL},
};

const EsNeed es_gc_probed_needs[] = {{&es_probes_source, &consumer}, {NULL}};
