/* The processes that one probe collector has armed, or is about to. */
#pragma once

#include "session/control.h"
#include "sources/probes/event_order.h"

typedef struct EsArmed EsArmed;

/* `request` is what each process is asked for; the lease, the time and the checksum are filled in
 * here. */
EsArmed *es_armed_new(EsSource *source, EsMaps *maps, EsPending *pending, EsEventOrder *order,
                      const struct evalsnoop_slot *request, gboolean per_process);
void es_armed_free(EsArmed *armed);

/* The process was there before `armed`, but began while we were tracing. */
void es_armed_count_as_new(EsArmed *armed, const EsProcess *process);

/* Whether any collector of this program arms processes at the moment. */
gboolean es_armed_any(void);

gboolean es_armed_has(const EsArmed *armed, const EsProcess *process);

/* As add() and remove() of EsSourceType. */
gboolean es_armed_add(EsArmed *armed, const EsProcess *process, GError **error);
gboolean es_armed_remove(EsArmed *armed, const EsProcess *process);

/* Brings the pending up to date with all that the processes have counted. */
void es_armed_gather(EsArmed *armed);

/* Calls `inspect` for each armed process in which the latest gathering found a thread at work. */
typedef void (*EsInspector)(EsSubscription *sub, const EsProcess *process, const EsControl *control,
                            const struct evalsnoop_slot *slot);
void es_armed_inspect(EsArmed *armed, EsInspector inspect, EsSubscription *sub);

/* Disarms them, and gathers until nothing is missing. */
void es_armed_finish(EsArmed *armed);
