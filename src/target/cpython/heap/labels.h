/* The value of a ContextVar, as a label for a thread, a task or a greenlet. */
#pragma once

#include "target/cpython/heap/heap.h"

enum {
    ES_MAX_LABEL_CHARACTERS = 128,
};

/* What the variable of this name is set to in a contextvars.Context, interned; "" if it is not set.
 * Only a str or an int is read. Any other value is given as its type, such as "<dict>". */
const char *es_label_in(EsHeap *heap, guint64 context, const char *name);
