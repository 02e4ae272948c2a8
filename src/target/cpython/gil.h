/* Reads a CPython's GIL from outside, and checks that it is where the layout says. */
#pragma once

#include "target/cpython/walker.h"

typedef enum {
    ES_GIL_NOT_YET, /* the interpreter is not running, or cannot be read */
    ES_GIL_FOUND,
    ES_GIL_MISPLACED, /* what lies there is no GIL */
} EsGilFinding;

/* Looks for the GIL of the main interpreter. walker->walk.runtime must be set. */
EsGilFinding es_gil_find(const EsWalker *walker, guint64 *address, struct es_gil_state *state);

gboolean es_gil_read(const EsWalker *walker, guint64 address, struct es_gil_state *state);

/* The thread pointer of the thread that has the GIL, or 0. */
guint64 es_gil_holder(const EsWalker *walker, const struct es_gil_state *state);
