/* What a process has counted but not sent. An idle process may never send it, so the loader reads
 * it, without stopping the process, and enters it in the ledger as an advance.
 *
 * The order matters: es_held_read(), then a drain of the kernel's maps, then es_held_enter(). */
#pragma once

#include "session/control.h"
#include "sources/probes/event_order.h"

typedef struct EsHeld EsHeld;

/* `owner` is the process under which its rows go: its id, or 0. */
EsHeld *es_held_new(EsKernel *kernel, EsLedger *ledger, guint64 process, guint64 owner);

/* An advance that the process never made good stays in the ledger. */
void es_held_free(EsHeld *held);

void es_held_read(EsHeld *held, const EsControl *control, const struct evalsnoop_slot *request);

/* Hands over the events that were read. */
void es_held_deliver(EsHeld *held, EsTimeline *timeline);

/* Returns whether the ledger now has all that the process had counted when it was read. */
gboolean es_held_enter(EsHeld *held);

/* Whether a running thread still counts for this token. */
gboolean es_held_is_growing(const EsControl *control, guint64 token);

/* The threads that hold a lane's lock or wait for it, as EsLockUsers. */
typedef struct {
    struct evalsnoop_lock_user thread;
    gboolean holds;
    guint64 contended_since_ns;
} EsLockUser;
GArray *es_held_lock_users(const EsControl *control);

/* Whether a thread is inside any lane, be that traced yet or not. */
gboolean es_held_is_entered(const EsControl *control);

/* Whether the process believes that it has told this token's tracer that it counts. */
gboolean es_held_is_announced(const EsControl *control, guint64 token);
