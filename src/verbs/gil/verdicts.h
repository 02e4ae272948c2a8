/* For -f: whether a wait or a hold that is still open is under one of the chosen functions. */
#pragma once

#include "sources/probes/unflushed.h"

/* A wait or a hold that was open at `now_ns`. */
typedef struct {
    EsLockUser user;
    guint64 now_ns;
    const EsProcess *process; /* NULL if it has died, as `control` then is */
    const EsControl *control;
} EsGilObservation;

typedef struct EsVerdicts EsVerdicts;

EsVerdicts *es_verdicts_new(EsSubscription *sub);
void es_verdicts_free(EsVerdicts *verdicts);

/* Whether it counts. `began_ns` is when it began, or tracing did if that was later. One that cannot
 * be judged does not count, and is reported as lost if it never will be. */
gboolean es_verdicts_admit(EsVerdicts *verdicts, const EsGilObservation *seen, guint64 began_ns);

/* Call after each collection. */
void es_verdicts_end_round(EsVerdicts *verdicts);
