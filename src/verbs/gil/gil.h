/* `gil` times the waits for the GIL, and finds what held it meanwhile. */
#pragma once

#include "sources/probes/probes.h"
#include "verbs/verb.h"

extern const EsVerb es_gil_verb;

/* Its tables. Each enum numbers the columns of one, which tables.c describes. */

/* Its rows always have a process. */
extern const EsSchema es_threads_schema;
enum {
    ES_THREAD_TID = 1,
    ES_THREAD_NAME,
    ES_THREAD_WAIT,
    ES_THREAD_WAITS,
    ES_THREAD_HOLD,
    ES_THREAD_HOLDS,
    ES_THREAD_MIN, /* these three are of its waits */
    ES_THREAD_MAX,
    ES_THREAD_HISTOGRAM,
};

/* The stacks that held the GIL while other threads waited. */
extern const EsSchema es_holders_schema;
enum {
    ES_HOLDER_FRAMES = 1,
    ES_HOLDER_THREAD,
    ES_HOLDER_TID,
    ES_HOLDER_BLOCKING,
    ES_HOLDER_HOLDS,
    ES_HOLDER_SAMPLES,
};

/* Of collect.c and text.c. */
extern const EsNeed es_gil_needs[];
void es_print_gil(const EsText *text);
