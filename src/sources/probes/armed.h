/* The processes that one probes source has armed, or is about to. To arm a process is to write a
 * request into a slot of its control block; to disarm it is to clear that slot.
 *
 * A process that starts after the uprobes are attached asks BPF for the request and arms itself,
 * and a fork inherits its parent's slot. The loader arms the others, and tries again for those that
 * are not loaded far enough yet. From then on it gathers their counts: what they have flushed from
 * the BPF maps, and the rest from their memory (unflushed.h).
 *
 * No count may be missing unnoticed. So this module also reports, as a loss, each process that ran
 * before it was armed, whose last counts could not be read, or whose probes do not fire. */
#pragma once

#include "session/control.h"
#include "sources/probes/event_order.h"

typedef struct EsArmed EsArmed;

/* `request` is what each process is asked for; the lease, the time and the checksum are filled in
 * here. */
EsArmed *es_armed_new(EsSource *source, EsMaps *maps, EsPending *pending, EsEventOrder *order,
                      const struct evalsnoop_slot *request, gboolean per_process);
void es_armed_free(EsArmed *armed);

/* Says that the process began during tracing, although `armed` was created only after that. */
void es_armed_count_as_new(EsArmed *armed, const EsProcess *process);

/* Whether any source in this program arms processes at the moment. */
gboolean es_armed_any(void);

guint es_armed_count(const EsArmed *armed);
gboolean es_armed_has(const EsArmed *armed, const EsProcess *process);

/* As add() and remove() of EsSourceType. */
gboolean es_armed_add(EsArmed *armed, const EsProcess *process, GError **error);
gboolean es_armed_remove(EsArmed *armed, const EsProcess *process);

/* Brings the pending tallies up to date with all that the processes have counted. */
void es_armed_gather(EsArmed *armed);

/* Calls `inspect` for each armed process in which the latest gathering found a thread at work. */
typedef void (*EsInspector)(EsSubscription *sub, const EsProcess *process, const EsControl *control,
                            const struct evalsnoop_slot *slot);
void es_armed_inspect(EsArmed *armed, EsInspector inspect, EsSubscription *sub);

/* Disarms the processes, and gathers until nothing is missing or time runs out. */
void es_armed_finish(EsArmed *armed);
