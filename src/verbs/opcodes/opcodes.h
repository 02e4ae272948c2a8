/* `opcodes` counts each bytecode that runs, and each pair of them; or each instruction by itself.
 */
#pragma once

#include "sources/probes/probes.h"
#include "verbs/verb.h"

extern const EsVerb es_opcodes_verb;

typedef struct {
    EsConfig common;
    gboolean pairs, base, sites, lines;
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

/* The table `sites`: a row for each instruction, and each opcode that it has had. */
extern const EsSchema es_instructions_schema;
enum {
    ES_INSTRUCTION_FUNCTION = 1,
    ES_INSTRUCTION_FILE,
    ES_INSTRUCTION_LINE,
    ES_INSTRUCTION_VERSION,
    ES_INSTRUCTION_FIRST_LINE,
    ES_INSTRUCTION_OFFSET,
    ES_INSTRUCTION_OPCODE,
    ES_INSTRUCTION_FAMILY,
    ES_INSTRUCTION_ARGUMENT,
    ES_INSTRUCTION_COUNT,
    ES_INSTRUCTION_MISSES,
    ES_INSTRUCTION_GENERAL,
};

/* From sites_text.c, for text.c. */
void es_print_sites(const EsText *text, const EsTable *sites);

/* From collect.c and text.c, for verb.c. */
extern const EsNeed es_opcodes_needs[], es_instructions_needs[];
void es_print_opcodes(const EsText *text);

extern const EsFormat es_pystats_format;

/* Folds each specialised opcode into its family, if the recording has opcodes. */
void es_recording_fold_families(EsRecording *recording);

/* The columns that es_print_sites() works out; NULL-terminated. */
extern const EsColumn *const es_sites_columns[];
