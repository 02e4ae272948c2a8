/* The counts of `lines`, file by file and with all processes together. */
#pragma once

#include "verbs/lines/lines.h"

/* One version of one file. */
typedef struct {
    const char *path, *version;
    const EsCell *const *rows; /* of the lines table, by rising line */
    guint lines, hit;          /* how many lines have code, and how many of those ran */
    gboolean has_twins;        /* other versions of the path ran too */
    GPtrArray *text;           /* its lines; NULL unless the recording has the text that ran */
    const char *problem;       /* why `text` is NULL; a library's text is left out with no reason */
} EsCoveredFile;

typedef struct {
    EsTable *table;
    GPtrArray *rows;
    GArray *files; /* EsCoveredFile, by path */
} EsCoverage;

EsCoverage es_coverage_of(const EsRecording *recording);
void es_coverage_clear(EsCoverage *coverage);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EsCoverage, es_coverage_clear)

/* Whether these lines of text could be the file's: none that has code is blank or missing. */
gboolean es_coverage_fits(const EsCoveredFile *file, const GPtrArray *text);

/* Tells the page, under "files", for which files it can show the text. */
void es_coverage_describe(const EsRecording *recording, json_t *guide);
