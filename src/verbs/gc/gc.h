/* `gc` times the pauses of the garbage collector, and finds the stacks that set them off. */
#pragma once

#include "sources/probes/probes.h"
#include "verbs/verb.h"

extern const EsVerb es_gc_verb;

extern const EsSchema es_generations_schema;
enum {
    ES_GENERATION_NUMBER = 1,
    ES_GENERATION_TOTAL,
    ES_GENERATION_COLLECTIONS,
    ES_GENERATION_COLLECTED,
    ES_GENERATION_MIN,
    ES_GENERATION_MAX,
    ES_GENERATION_HISTOGRAM,
};

extern const EsSchema es_pauses_schema;
enum {
    ES_PAUSE_GENERATION = 1,
    ES_PAUSE_FRAMES,
    ES_PAUSE_TOTAL,
    ES_PAUSE_COLLECTIONS,
    ES_PAUSE_MAX,
};

/* From collect.c and text.c, for verb.c. */
extern const EsNeed es_gc_needs[];
void es_print_gc(const EsText *text);

/* These replace es_gc_needs under -f, and in `serve`, which leaves stock interpreters untouched. */
extern const EsNeed es_gc_probed_needs[];
