/* `lines` counts how often each line runs, and keeps the source text beside the counts. */
#pragma once

#include "sources/probes/probes.h"
#include "verbs/verb.h"

extern const EsVerb es_lines_verb;

/* The version of a file is es_file_text_version() of the text that ran, or else one of these. It is
 * "" in a recording that was made without versions. */
#define ES_VERSION_CHANGED "changed"
#define ES_VERSION_UNREADABLE "unreadable"
#define ES_VERSION_NO_FILE "none"

extern const EsSchema es_lines_schema;
enum {
    ES_LINE_FILE = 1,
    ES_LINE_VERSION,
    ES_LINE_NUMBER,
    ES_LINE_COUNT, /* 0 for a line that has code and did not run */
};

extern const EsSchema es_source_lines_schema;
enum {
    ES_SOURCE_FILE = 1,
    ES_SOURCE_VERSION,
    ES_SOURCE_LINE,
    ES_SOURCE_TEXT,
    ES_SOURCE_COPIES, /* how many of the merged recordings had it */
};

/* From collect.c and text.c, for verb.c. */
extern const EsNeed es_lines_needs[];
void es_print_lines(const EsText *text);

extern const EsFormat es_lcov_format;
