/* The provider of an interpreter's probes: the file whose USDT probes report on it. In a probed
 * build that is the interpreter's own image. In a stock CPython it is the agent, a library that
 * arrives after the interpreter, examines it, and gives a verdict on whether it can count there. */
#pragma once

#include "evalsnoop/abi.h"
#include "probes/agent/entries.h"
#include "target/image.h"

/* What the agent offers. This is known even where no agent is loaded or unpacked. */
#define ES_AGENT_FEATURES EVALSNOOP_AGENT_FEATURES

/* What it offers in this stock interpreter. */
guint64 es_agent_features_in(const EsImage *interpreter);

typedef struct {
    const EsImage *image; /* NULL if there is none */
    guint64 bias;         /* add it to the image's addresses */
    guint32 verdict;      /* enum evalsnoop_verdict; always PROVED for a probed build */
    gboolean is_promised; /* the library that preloads the agent is in the process */
} EsProvider;

/* The agent among the EsMappings of a stock interpreter's process, if there is one. */
EsProvider es_provider_find_agent(guint pid, const GArray *mappings);

static inline gboolean es_provider_counts(const EsProvider *provider)
{
    return provider->verdict == EVALSNOOP_VERDICT_PROVED;
}

/* Whether an agent is mapped that has given no verdict yet. */
static inline gboolean es_provider_is_undecided(const EsProvider *provider)
{
    return provider->image && provider->verdict == EVALSNOOP_VERDICT_NONE;
}

/* Where its control block is in the process. */
static inline guint64 es_provider_control(const EsProvider *provider)
{
    return provider->image->probes.control + provider->bias;
}
