/* Coroutines and generators, and what a suspended one awaits. */
#pragma once

#include "target/cpython/heap/chains.h"

typedef enum {
    ES_COROUTINE_FOREIGN, /* it is not the interpreter's own: Cython made it, or it is an object */
    ES_COROUTINE_SUSPENDED,
    ES_COROUTINE_RUNNING, /* or it has just ended */
} EsCoroutineState;

/* Sets `frame` to the address of its frame, or to 0. */
EsCoroutineState es_coroutine_state(EsHeap *heap, guint64 coroutine, guint64 *frame);

/* A pass from a coroutine down through all that it awaits, as far as those have frames. It ends at
 * one that is running, and fails if that is not the first. */
gboolean es_pass_over_awaits(EsHeap *heap, guint64 coroutine, EsPass *pass);
