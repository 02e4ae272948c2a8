/* Tallies on their way into a recording.
 *
 * Most come from the kernel. Some are an advance: a copy of what a process still holds, to be taken
 * back when the process sends the real thing. So a tally can be negative for a moment. It then
 * waits here until the rest has arrived, and nothing is ever reported twice. */
#pragma once

#include <glib.h>

#include "bpf/batches.h"

typedef GHashTable EsPending;

EsPending *es_pending_new(void);
void es_pending_add(EsPending *pending, const struct es_tally_key *key,
                    const struct es_tally *tally);

/* `sign` is 1 to add the record, and -1 to subtract one that was provisional. */
void es_pending_add_record(EsPending *pending, guint64 process,
                           const struct evalsnoop_record *record, int sign);

/* Hands over and removes each tally that is not negative. Returns the counts that are owed. If
 * very many tallies stay negative, some are written off. */
typedef void (*EsTallyHandler)(const struct es_tally_key *key, const struct es_tally *tally,
                               void *context);
struct es_overflow es_pending_settle(EsPending *pending, EsTallyHandler handle, void *context);

/* The events that settling has left behind. If the flush that should repay an advance finds no
 * room, later events can make good its count and yet not its times, and so are never handed on. */
struct es_overflow es_pending_stranded(EsPending *pending);
