/* One collector for several probe verbs. It takes one of a process's four slots, not one each. */
#pragma once

#include "cli/verb.h"
#include "sources/probes/probes.h"

typedef struct {
    const char *verbs[6]; /* NULL-terminated */
    EsProbeVerb probes;
    EsCollector collector;
    EsVerb verb; /* has the options that the collector reads */
} EsMix;

/* Completes a mix whose `verbs` are set. It must not move afterwards. */
void es_mix_init(EsMix *mix);

/* Leaves a recording of the mix with just the tables of its verbs. */
void es_mix_tidy(const EsMix *mix, EsRecording *recording);
