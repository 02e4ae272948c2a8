/* What a process has counted but not sent. An idle process may never send it, so the loader reads
 * it, without stopping the process, and enters it in the pending as an advance.
 *
 * The order matters: es_unflushed_read(), then a drain of the kernel's maps, then
 * es_unflushed_enter(). */
#pragma once

#include "session/control.h"
#include "sources/probes/event_order.h"

typedef struct EsUnflushed EsUnflushed;

/* `owner` is the process under which its rows go: its id, or 0. */
EsUnflushed *es_unflushed_new(EsMaps *maps, EsPending *pending, guint64 process, guint64 owner);

/* An advance that the process never made good stays in the pending. */
void es_unflushed_free(EsUnflushed *unflushed);

void es_unflushed_read(EsUnflushed *unflushed, const EsControl *control,
                       const struct evalsnoop_slot *request);

/* Hands over the events that were read. */
void es_unflushed_deliver(EsUnflushed *unflushed, EsEventOrder *order);

/* Returns whether the pending now has all that the process had counted when it was read. */
gboolean es_unflushed_enter(EsUnflushed *unflushed);

/* Whether a thread is inside a lane that counts for this token or, if that is 0, inside any
 * lane. */
gboolean es_unflushed_is_busy(const EsControl *control, guint64 token);

/* The threads that hold a lane's lock or wait for it, as EsLockUsers. */
typedef struct {
    struct evalsnoop_lock_user thread;
    gboolean holds;
    guint64 contended_since_ns;
} EsLockUser;
GArray *es_unflushed_lock_users(const EsControl *control);

/* Whether the process believes that it has told this token's tracer that it counts. */
gboolean es_unflushed_is_announced(const EsControl *control, guint64 token);
