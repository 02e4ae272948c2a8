/* `opcodes` counts each bytecode that runs, and each pair of them. */
#pragma once

#include "sources/probes/probes.h"
#include "verbs/verb.h"

extern const EsVerb es_opcodes_verb;

typedef struct {
    EsConfig common;
    gboolean pairs, base;
} EsOpcodesConfig;

extern const EsSchema es_opcodes_schema;
enum {
    ES_OPCODE_NAME = 1,
    ES_OPCODE_FAMILY,
    ES_OPCODE_COUNT,
};

extern const EsSchema es_pairs_schema;
enum {
    ES_PAIR_FIRST = 1,
    ES_PAIR_SECOND,
    ES_PAIR_COUNT,
};

/* From collect.c and text.c, for verb.c. */
extern const EsNeed es_opcodes_needs[];
void es_print_opcodes(const EsText *text);

extern const EsFormat es_pystats_format;

/* Folds each specialised opcode into its family, if the recording has opcodes. */
void es_recording_fold_families(EsRecording *recording);
