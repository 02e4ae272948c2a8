/* The rows of `gc`, whichever probes the collections were seen through. */
#pragma once

#include "sources/probes/probes.h"

/* Collections of one generation that one stack set off. */
typedef struct {
    guint64 process; /* its id, or 0 unless processes are kept apart */
    guint64 generation;
    const EsStack *stack;
    guint64 count, collected;
    guint64 total_ns, min_ns, max_ns;
    EsHistogram *histogram;
} EsCollections;

void es_gc_add(EsProbes *probes, const EsCollections *collections);
