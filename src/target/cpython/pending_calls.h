/* The queue of pending calls of a process's main interpreter, seen from outside. CPython runs such
 * a call between two instructions: before 3.12 in the main thread, and from then on in any.
 *
 * An outsider cannot take the queue's lock. So whatever writes here needs all threads of the
 * process stopped, and the queue found open while they are. */
#pragma once

#include "target/cpython/layout.h"

typedef struct {
    int memory;
    const EsLayout *layout;
    guint64 runtime;     /* the address of _PyRuntime */
    guint64 interpreter; /* set by es_call_queue_inspect(), like the rest */
    guint32 first, next;
} EsCallQueue;

typedef enum {
    ES_QUEUE_OPEN,
    ES_QUEUE_UNBORN,  /* the interpreter has not started */
    ES_QUEUE_BUSY,    /* locked or full */
    ES_QUEUE_CLOSED,  /* the interpreter is shutting down */
    ES_QUEUE_STRANGE, /* it is not what the layout says */
} EsQueueState;

typedef struct {
    guint64 function, argument;
} EsPendingCall;

EsQueueState es_call_queue_inspect(EsCallQueue *queue);

/* Whether the call is still waiting to be run. The process need not be stopped. */
gboolean es_call_queue_holds(const EsCallQueue *queue, const EsPendingCall *call);

gboolean es_call_queue_push(const EsCallQueue *queue, const EsPendingCall *call);

/* Tells the interpreter's threads to look at the queue. */
gboolean es_call_queue_signal(const EsCallQueue *queue);
