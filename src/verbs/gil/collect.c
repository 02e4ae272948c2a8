/* The GIL is seen through our probes where a process has them (probed.c), and else from the kernel.
 */
#include "sources/stock_gil/stock_gil.h"
#include "verbs/gil/gil.h"

static void take_waits(EsSubscription *sub, const EsGilThread *thread, const EsGilWaits *waits)
{
    EsCell row[] = {
        [ES_PROCESS_COLUMN].number = thread->process,
        [ES_THREAD_TID].number = thread->tid,
        [ES_THREAD_NAME].text = thread->name,
        [ES_THREAD_WAIT].number = waits->total_ns,
        [ES_THREAD_WAITS].number = waits->count,
        [ES_THREAD_MIN].number = waits->min_ns,
        [ES_THREAD_MAX].number = waits->max_ns,
        [ES_THREAD_HISTOGRAM].histogram = waits->histogram,
    };
    es_part_add_row(sub->part, &es_threads_schema, row, waits->count);
}

static void take_hold(EsSubscription *sub, const EsGilThread *thread, const EsGilHold *hold)
{
    EsCell row[ES_MAX_COLUMNS] = {
        [ES_PROCESS_COLUMN].number = sub->config->per_process ? thread->process : 0,
        [ES_HOLDER_FRAMES].stack = hold->stack,
        [ES_HOLDER_THREAD].text = thread->name,
        [ES_HOLDER_TID].number = thread->tid,
        [ES_HOLDER_BLOCKING].number = hold->blocking_ns,
        [ES_HOLDER_HOLDS].number = hold->counts,
    };
    es_part_add_detail(sub->part, &es_holders_schema, row, hold->counts);
}

static const EsGilConsumer from_kernel = {take_waits, take_hold};

/* A probed build that lacks these probes is refused for that, since it is no CPython. */
static gboolean takes_probes(const EsInterpreter *interpreter)
{
    return !es_interpreter_is_stock(interpreter) ||
           (es_provider_counts(&interpreter->provider) &&
            es_features_check(interpreter, EVALSNOOP_FEATURE_GIL, NULL));
}

static gboolean lacks_probes(const EsInterpreter *interpreter)
{
    return !takes_probes(interpreter);
}

const EsNeed es_gil_needs[] = {
    {&es_probes_source, &es_gil_probe_consumer, takes_probes},
    {&es_stock_gil_source, &from_kernel, lacks_probes, .stands_in_for = EVALSNOOP_FEATURE_GIL},
    {NULL},
};

const EsNeed es_gil_probed_needs[] = {{&es_probes_source, &es_gil_probe_consumer}, {NULL}};

const EsNeed es_gil_unprobed_needs[] = {
    {&es_stock_gil_source, &from_kernel, .stands_in_for = EVALSNOOP_FEATURE_GIL},
    {NULL},
};
