/* What a process has counted but not flushed. An idle process may never flush, so the loader copies
 * its lanes, without stopping it, and adds the records to the pending tallies as provisional
 * counts. Each new copy of a lane replaces the one before.
 *
 * The same counts must not also arrive by a flush. BPF keeps a mark for each lane: the lane's
 * sequence number when BPF last took its data. A copy that is older than the mark has been flushed,
 * so it is subtracted again or, if it was not added yet, dropped.
 *
 * The order matters: es_unflushed_read(), then es_maps_drain(), then es_unflushed_apply(). The
 * marks are read last, so they show every flush that the drain has brought in. */
#pragma once

#include "session/control.h"
#include "sources/probes/event_order.h"

typedef struct EsUnflushed EsUnflushed;

/* `owner` is the process under which its rows go: its id, or 0. */
EsUnflushed *es_unflushed_new(EsMaps *maps, EsPending *pending, guint64 process, guint64 owner);

/* Provisional counts that the process never flushed stay counted. */
void es_unflushed_free(EsUnflushed *unflushed);

void es_unflushed_read(EsUnflushed *unflushed, const EsControl *control,
                       const struct evalsnoop_slot *request);

/* Hands over the events that were read. */
void es_unflushed_deliver(EsUnflushed *unflushed, EsEventOrder *order);

/* Updates the provisional counts. Returns whether the pending tallies now have all that the process
 * had counted when it was read. */
gboolean es_unflushed_apply(EsUnflushed *unflushed);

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

/* Whether the process has sent this token's tracer the message that says that it has begun to
 * count. */
gboolean es_unflushed_is_announced(const EsControl *control, guint64 token);
