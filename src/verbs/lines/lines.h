/* `lines` counts how often each line runs, and keeps the source text beside the counts. */
#pragma once

#include "sources/probes/source_text.h"
#include "verbs/verb.h"

extern const EsVerb es_lines_verb;

extern const EsSchema es_lines_schema;
enum {
    ES_LINE_FILE = 1,
    ES_LINE_VERSION,
    ES_LINE_NUMBER,
    ES_LINE_COUNT, /* 0 for a line that has code and did not run */
};

/* From collect.c and text.c, for verb.c. */
extern const EsNeed es_lines_needs[];
void es_print_lines(const EsText *text);

extern const EsFormat es_lcov_format;
