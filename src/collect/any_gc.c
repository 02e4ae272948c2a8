#include "collect/any_gc.h"

#include "session/launch.h"
#include "sources/stock_gc.h"
#include "verbs/gc/collect.h"

/* The tracer's state belongs to the probes, so this is kept beside it. */
static EsStockGc *stock_of(const EsTracer *tracer)
{
    return g_dataset_get_data(tracer, "stock");
}

static gboolean is_stock(const EsProcess *process)
{
    return process->interpreter.image && !process->interpreter.image->control;
}

static void add_pause(EsTracer *tracer, const EsPause *pause)
{
    g_autoptr(GArray) histogram = NULL;
    es_histogram_add(&histogram, evalsnoop_bucket(pause->pause_ns), 1);
    EsCollections one = {
        .process = es_options_given(tracer->options, "per-process") ? pause->process : 0,
        .generation = pause->generation,
        .stack = pause->stack,
        .count = 1,
        .collected = pause->collected,
        .total_ns = pause->pause_ns,
        .min_ns = pause->pause_ns,
        .max_ns = pause->pause_ns,
        .histogram = histogram,
    };
    es_gc_add(tracer->state, &one);
}

static gboolean check(const EsTracer *tracer, const EsImage *image, GError **error)
{
    return image->control ? es_probes_check(tracer, image, error) : es_stock_gc_check(image, error);
}

/* A stock interpreter does not wait for its tracer, so the probes go in before it is launched. */
static gboolean watch_command(const EsTracer *tracer, GError **error)
{
    const EsImage *image = es_command_image(es_options_command(tracer->options));
    return !image || image->control || !es_stock_gc_check(image, NULL) ||
           es_stock_gc_watch(stock_of(tracer), image, error);
}

static gboolean open_both(EsTracer *tracer, GError **error)
{
    g_dataset_set_data_full(tracer, "stock", es_stock_gc_new(tracer, add_pause),
                            (GDestroyNotify)es_stock_gc_free);
    return es_probes_open(tracer, error) && watch_command(tracer, error);
}

static void close_both(EsTracer *tracer)
{
    g_dataset_destroy(tracer);
    es_probes_close(tracer);
}

static void expect(EsTracer *tracer, const EsImage *image)
{
    if (image->control)
        es_probes_expect(tracer, image);
    else if (es_stock_gc_check(image, NULL))
        es_stock_gc_watch(stock_of(tracer), image, NULL);
}

static gboolean add(EsTracer *tracer, const EsProcess *process, GError **error)
{
    return is_stock(process) ? es_stock_gc_add(stock_of(tracer), process, error)
                             : es_probes_add(tracer, process, error);
}

static gboolean remove_process(EsTracer *tracer, const EsProcess *process)
{
    gboolean as_stock = es_stock_gc_remove(stock_of(tracer), process);
    gboolean as_probed = es_probes_remove(tracer, process);
    es_recording_lose(tracer->recording, ES_LOSS_UNEXAMINED,
                      process->ending != ES_ENDING_PROBED && es_process_went_unexamined(process));
    return is_stock(process) ? as_stock : as_probed;
}

static void collect(EsTracer *tracer, gboolean last)
{
    es_stock_gc_collect(stock_of(tracer), last);
    es_probes_collect(tracer, last);
}

const EsCollector es_any_gc_collector = {
    .needs_probes = TRUE,
    .data = &es_gc_verb,
    .check = check,
    .open = open_both,
    .close = close_both,
    .add = add,
    .remove = remove_process,
    .collect = collect,
    .expect = expect,
};
