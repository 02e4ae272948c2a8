/* `gil` times the waits for the GIL, and finds what held it meanwhile. */
#pragma once

#include "sources/probes/probes.h"
#include "verbs/verb.h"

extern const EsVerb es_gil_verb;

typedef struct {
    EsConfig base;
    gboolean no_probes;
} EsGilConfig;

/* Its rows have a process even without --per-process. */
extern const EsSchema es_threads_schema;
enum {
    ES_THREAD_TID = 1,
    ES_THREAD_NAME,
    ES_THREAD_WAIT,
    ES_THREAD_WAITS,
    ES_THREAD_HOLD,
    ES_THREAD_HOLDS,
    ES_THREAD_MIN,
    ES_THREAD_MAX,
    ES_THREAD_HISTOGRAM,
};

extern const EsSchema es_holders_schema;
enum {
    ES_HOLDER_FRAMES = 1,
    ES_HOLDER_THREAD,
    ES_HOLDER_TID,
    ES_HOLDER_BLOCKING,
    ES_HOLDER_HOLDS,
    ES_HOLDER_SAMPLES,
};

/* Whether the recording has processes, and none of them has a GIL. */
gboolean es_gil_is_absent(const EsRecording *recording);

/* From probed.c, for collect.c. */
extern const EsProbeConsumer es_gil_probe_consumer;

/* From collect.c and text.c, for verb.c. */
extern const EsNeed es_gil_needs[], es_gil_probed_needs[], es_gil_unprobed_needs[];
void es_print_gil(const EsText *text);
