/* The counts of `lines`, file by file and with all processes together. */
#pragma once

#include "recording/recording.h"

typedef struct {
    const char *path;
    const EsCell *const *rows; /* of the lines table, by rising line */
    guint lines, hit;
} EsCoveredFile;

typedef struct {
    EsTable *table;
    GPtrArray *rows;
    GArray *files; /* EsCoveredFile, by path */
} EsCoverage;

EsCoverage es_coverage_of(const EsRecording *recording);
void es_coverage_clear(EsCoverage *coverage);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EsCoverage, es_coverage_clear)

/* The rows of a table in the order of their keys. */
GPtrArray *es_rows_by_key(const EsTable *table);
