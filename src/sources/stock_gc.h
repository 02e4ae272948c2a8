/* The source that reads CPython's own probes, gc__start and gc__done, which a stock interpreter may
 * have. It has one subscriber, and loads nothing until it meets such an interpreter. */
#pragma once

#include "session/source.h"

extern const EsSourceType es_stock_gc_source;

typedef struct {
    guint64 process;
    guint generation;
    guint64 pause_ns;
    guint64 collected;
    const EsStack *stack;
} EsPause;

typedef struct {
    void (*take)(EsSubscription *sub, const EsPause *pause);
} EsPauseConsumer;

/* Loads its BPF programs and unloads them, to see whether the kernel accepts them. */
gboolean es_stock_gc_try(EsFollower *follower, GError **error);
