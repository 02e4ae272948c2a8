/* gevent's hub, the greenlet that runs the event loop of a thread: which others it could resume. */
#pragma once

#include "target/cpython/heap/objects.h"
#include "target/cpython/heap/snapshot.h"

typedef struct EsHub EsHub;

gboolean es_type_is_hub(const EsType *type);

EsHub *es_hub_new(EsHeap *heap, guint64 address);
void es_hub_free(EsHub *hub);

/* FALSE while another look would make those take over half of the time. */
gboolean es_hub_is_due(const EsHub *hub);

/* Reads the loop anew. `stack` is the hub's own, which ends at `stack_stop`; it is NULL while the
 * hub runs. */
void es_hub_look(EsHub *hub, guint64 interpreter, const EsMovedStack *stack, guint64 stack_stop);

/* Of a greenlet of its thread that is not running, as of the latest look: ready, awaiting, or
 * suspended if that cannot be told. */
EsTaskState es_hub_state_of(const EsHub *hub, guint64 greenlet);

/* The same for one whose innermost frame, at this address, is that of gevent.sleep(). */
EsTaskState es_hub_state_of_sleeper(const EsHub *hub, guint64 frame, guint64 now_ns);
