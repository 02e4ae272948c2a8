/* The collections of interpreters that have CPython's own probes, gc__start and gc__done, and not
 * evalsnoop's. */
#pragma once

#include "session/source.h"

typedef struct {
    guint64 process;
    guint generation;
    guint64 pause_ns;
    guint64 collected;
    const EsStack *stack;
} EsPause;

typedef void (*EsPauseHandler)(EsTracer *tracer, const EsPause *pause);

typedef struct EsStockGc EsStockGc;

/* Fails, with the remedy, unless the image has those probes. */
gboolean es_stock_gc_check(const EsImage *image, GError **error);

/* Loads nothing until there is something to watch. */
EsStockGc *es_stock_gc_new(EsTracer *tracer, EsPauseHandler handle);
void es_stock_gc_free(EsStockGc *gc);

/* Watching does this when it must. */
gboolean es_stock_gc_load(EsStockGc *gc, GError **error);

/* From now on, followed processes of this image are counted from their first instruction. */
gboolean es_stock_gc_watch(EsStockGc *gc, const EsImage *image, GError **error);

/* As in EsCollector. */
gboolean es_stock_gc_add(EsStockGc *gc, const EsProcess *process, GError **error);
gboolean es_stock_gc_remove(EsStockGc *gc, const EsProcess *process);
void es_stock_gc_collect(EsStockGc *gc, gboolean last);
