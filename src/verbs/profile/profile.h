/* `profile` samples stacks, to show where the time goes, on the CPU and off it. */
#pragma once

#include "sources/sampler/sampler.h"
#include "verbs/verb.h"

extern const EsVerb es_profile_verb;

typedef struct {
    EsConfig common;
    EsSampling sampling;
    gboolean tasks;
    gboolean lines, threads, opcodes;
} EsProfileConfig;

extern const EsSchema es_samples_schema;
enum {
    ES_PROFILE_THREAD = 1, /* its name, or "" */
    ES_PROFILE_TID,
    ES_PROFILE_OPCODE, /* that the innermost Python frame was running, or "" */
    ES_PROFILE_FRAMES,
    ES_PROFILE_SAMPLES,
    ES_PROFILE_CPU,
    ES_PROFILE_WAITS,
    ES_PROFILE_OFF_CPU,
};

/* From collect.c, text.c and tasks_text.c, for verb.c. */
extern const EsNeed es_profile_needs[], es_task_profile_needs[];
void es_print_profile(const EsText *text);
void es_print_task_profile(const EsText *text);
extern const EsColumn *const es_profile_columns[];

extern const EsFormat es_vmprof_format;
