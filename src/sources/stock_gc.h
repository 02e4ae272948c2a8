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

/* Whether the interpreter has those probes. */
gboolean es_has_gc_probes(const EsInterpreter *interpreter);

/* Whether the source counts this process's collections, or did so until it ended a moment ago. */
gboolean es_stock_gc_counts(const EsSource *source, guint64 process);

/* Loads its BPF programs and unloads them, to see whether the kernel accepts them. */
gboolean es_stock_gc_try(EsFollower *follower, GError **error);
