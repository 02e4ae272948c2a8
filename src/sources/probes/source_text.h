/* Keeps the program's source text in a recording, so that it can be read anywhere. It is the state
 * of a consumer whose tallies name versions of files. */
#pragma once

#include "sources/probes/probes.h"

/* The version of a file is es_file_text_version() of the text that ran, or else one of these. It is
 * "" in a recording that was made without versions. */
#define ES_VERSION_CHANGED "changed"
#define ES_VERSION_UNREADABLE "unreadable"
#define ES_VERSION_NO_FILE "none"

#define ES_VERSION_COLUMN                                                      \
    TEXT("version", "Version", "Tells apart the texts that one path has had.", \
         .traits = ES_COLUMN_QUALIFIES)

/* The consumer's verb must have this table. */
extern const EsSchema es_source_lines_schema;
enum {
    ES_SOURCE_FILE = 1,
    ES_SOURCE_VERSION,
    ES_SOURCE_LINE,
    ES_SOURCE_TEXT,
    ES_SOURCE_COPIES, /* how many of the merged recordings had it */
};

/* The version of the file with this name. Its text is kept when it is first asked for. */
const char *es_source_text_version(EsSubscription *sub, const EsName *file);

/* Why a file of this version has no text, or NULL if the version does not tell. */
const char *es_source_text_problem(const char *version);

/* These members of an EsProbeConsumer do the rest. */
#define ES_KEEPS_SOURCE_TEXT                                            \
    .new_state = es_source_text_new, .free_state = es_source_text_free, \
    .added = es_source_text_added, .ended = es_source_text_ended,       \
    .collected = es_source_text_collected

void *es_source_text_new(EsSubscription *sub);
void es_source_text_free(gpointer data);
void es_source_text_added(EsSubscription *sub, const EsProcess *process);
void es_source_text_ended(EsSubscription *sub, guint64 process);
void es_source_text_collected(EsSubscription *sub, gboolean last);
