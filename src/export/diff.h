/* A comparison is a recording too, of the verb "diff", so that the formats can show it. Its
 * settings say what was compared and hold the two totals. */
#pragma once

#include "export/format.h"

/* A row for each opcode, type or function. For stacks, the function is the innermost. */
extern const EsSchema es_changes_schema;
enum {
    ES_CHANGE_NAME = 1,
    ES_CHANGE_FILE,
    ES_CHANGE_BEFORE,
    ES_CHANGE_AFTER,
};

/* The same for whole paths: the differential flame graph. */
extern const EsSchema es_path_changes_schema;
enum {
    ES_PATH_CHANGE_FRAMES = 1,
    ES_PATH_CHANGE_BEFORE,
    ES_PATH_CHANGE_AFTER,
};

/* Compares two recordings of one verb, as --table, --weight, --function, --normalize and the
 * options of es_path_details() ask. */
EsRecording *es_diff(const EsRecording *before, const EsRecording *after, const EsOptions *options);

void es_print_diff(const EsRecording *diff, const EsOptions *options, FILE *out);
