/* Finding the tasks that wait for each other. */
#pragma once

#include "target/cpython/heap/waiters.h"

/* For each of `count` tasks: the number of its cycle, from 1, or 0 if it is in none. Cycles that
 * share a task count as one. The caller frees the result. */
guint *es_number_cycles(guint count, const GArray *waits);
