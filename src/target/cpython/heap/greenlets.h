/* The greenlets of the greenlet package, from its release 2 on. gevent and eventlet build on it. */
#pragma once

#include "target/cpython/heap/snapshot.h"

typedef struct EsGreenlets EsGreenlets;

/* `snapshot` must outlive it. */
EsGreenlets *es_greenlets_new(EsSnapshot *snapshot);
void es_greenlets_free(EsGreenlets *greenlets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsGreenlets, es_greenlets_free)

/* Their addresses, each once; some may be stale. Call it once in each snapshot. The first call is
 * slow in a large process. */
const GArray *es_greenlets_list(EsGreenlets *greenlets);

/* Appends the one that each thread is in. Call it after es_greenlets_list(). */
void es_greenlets_current(EsGreenlets *greenlets, GArray *addresses);

/* FALSE if that is no greenlet, or one that has ended, or has not begun and is not ready to. So is
 * the main greenlet of a thread that has never switched to another. */
gboolean es_greenlet_read(EsGreenlets *greenlets, guint64 address, EsTask *task);

/* The name that it was given, or else that of its class. Interned. */
const char *es_greenlet_name(EsHeap *heap, guint64 greenlet);
