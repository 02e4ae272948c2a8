/* Walking a circular list whose nodes begin with pointers to the next and to the previous one.
 * CPython links its tasks that way, and all the objects that its collector tracks. */
#pragma once

#include "target/cpython/heap/heap.h"

typedef struct {
    guint64 head;
    gboolean is_backward;
    guint64 stop; /* optional: a node at which to end, as at the head */
    guint limit;  /* optional: it is enough to visit so many */
    /* Called for each node, and for a few more than once. Reads through `cache` cost little. */
    void (*visit)(guint64 node, EsMemoryCache *cache, void *context);
    void *context;
} EsRingWalk;

/* Returns FALSE if the list broke off, so that nodes may have been missed. */
gboolean es_ring_walk(EsHeap *heap, EsMemoryCache *cache, const EsRingWalk *walk);

/* A cache that suits such walks. */
EsMemoryCache *es_ring_cache_new(const EsHeap *heap);
