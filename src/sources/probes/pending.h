/* Tallies on their way into a recording, summed by key.
 *
 * Most come from the BPF maps. Some are provisional: the loader has read them from a process that
 * has not flushed them yet (unflushed.h). Once the process does flush them, the provisional copy is
 * subtracted, so that they do not count twice. The copy has usually been reported by then, and the
 * subtraction can come before the flushed counts do. So a tally can be negative for a while. It
 * then stays here until the rest has arrived, and nothing negative is ever reported. */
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

/* Hands over and removes each tally that is not negative. Returns the sum of the negative counts:
 * events that were reported provisionally, and whose flush has not arrived. If very many tallies
 * stay negative, some are dropped. */
typedef void (*EsTallyHandler)(const struct es_tally_key *key, const struct es_tally *tally,
                               void *context);
struct es_overflow es_pending_settle(EsPending *pending, EsTallyHandler handle, void *context);

/* The events in tallies that settling has kept back although their count is positive. If the flush
 * of provisional counts finds no room in the maps, later events can bring the tally's count above 0
 * and leave its times negative. Those events are then never handed over. */
struct es_overflow es_pending_stranded(EsPending *pending);
