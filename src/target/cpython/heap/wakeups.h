/* Which greenlets a callback of gevent's loop will resume. */
#pragma once

#include "target/cpython/heap/heap.h"

#define ES_GEVENT_WAITER "gevent._gevent_c_waiter.Waiter"

/* The fields of a callback after its header. `function` is None once the call has begun, and
 * `arguments` once it has ended. */
typedef struct {
    guint64 function, arguments, next;
} EsCallback;

gboolean es_callback_read(EsHeap *heap, guint64 address, EsCallback *callback);

typedef struct {
    EsHeap *heap;
    GHashTable *greenlets; /* the set of their addresses */
    gboolean is_whole;     /* cleared by anything that could not be understood */
} EsWakeups;

/* Adds those that a call of this function with this tuple resumes. */
void es_wakeups_add_call(EsWakeups *wakeups, guint64 function, guint64 arguments);

/* If this is an event, a semaphore, a queue or a greenlet that is notifying those who wait for it,
 * or is about to, adds those whose turn will come. It takes any address. */
void es_wakeups_add_notified(EsWakeups *wakeups, guint64 object);
