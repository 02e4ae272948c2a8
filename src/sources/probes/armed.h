/* The processes that one probe collector has armed, or is about to. */
#pragma once

#include "session/control.h"
#include "sources/probes/event_order.h"

typedef struct EsTargets EsTargets;

/* `request` is what each process is asked for; the lease, the time and the checksum are filled in
 * here. */
EsTargets *es_targets_new(EsSource *source, EsKernel *kernel, EsLedger *ledger,
                          EsTimeline *timeline, const struct evalsnoop_slot *request,
                          gboolean per_process);
void es_targets_free(EsTargets *targets);

/* The process was there before `targets`, but began while we were tracing. */
void es_targets_count_as_new(EsTargets *targets, const EsProcess *process);

/* Whether any collector of this program arms processes at the moment. */
gboolean es_targets_exist(void);

gboolean es_targets_have(const EsTargets *targets, const EsProcess *process);

/* As add() and remove() of EsSourceType. */
gboolean es_targets_add(EsTargets *targets, const EsProcess *process, GError **error);
gboolean es_targets_remove(EsTargets *targets, const EsProcess *process);

/* Brings the ledger up to date with all that the processes have counted. */
void es_targets_gather(EsTargets *targets);

/* Calls `inspect` for each armed process in which the latest gathering found a thread at work. */
typedef void (*EsInspector)(void *context, const EsProcess *process, const EsControl *control,
                            const struct evalsnoop_slot *slot);
void es_targets_inspect(EsTargets *targets, EsInspector inspect, void *context);

/* Disarms them, and gathers until nothing is missing. */
void es_targets_finish(EsTargets *targets);
