/* The source that samples stacks, by a timer and at each context switch. It has one subscriber. */
#pragma once

#include "sources/probes/probes.h"
#include "sources/sampler/stacks.h"

extern const EsSourceType es_sampler_source;

typedef struct {
    const EsSampling *(*sampling_of)(const EsConfig *config);
    EsStackHandler take; /* its context is the EsSubscription */
} EsSamplerConsumer;

/* CPython's own frames can be read, so it needs no probes. Any other interpreter is sampled by the
 * shadow stacks that its probes keep, so the sampler's subscriber must also list ES_SHADOW_NEED. */
extern const EsProbeConsumer es_shadow_consumer;
gboolean es_needs_shadows(const EsInterpreter *interpreter);
#define ES_SHADOW_NEED                                                            \
    {                                                                             \
        &es_probes_source, &es_shadow_consumer, es_needs_shadows, .is_rare = TRUE \
    }
