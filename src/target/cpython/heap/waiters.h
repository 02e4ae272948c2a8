/* Which tasks wait for which. */
#pragma once

#include "target/cpython/heap/tasks.h"

typedef struct {
    guint waiter, awaited; /* indexes of tasks */
} EsWait;

/* The EsWaits among these EsTasks, each once. A task waits for another if it awaits that, directly
 * or through gather(), wait(), wait_for() or shield(), or if it has made that in a TaskGroup. */
GArray *es_waits_among(EsHeap *heap, const GArray *tasks);
