/* The counts of `lines`, file by file and with all processes together. */
#pragma once

#include "verbs/lines/lines.h"

/* One version of one file. */
typedef struct {
    const char *path, *version;
    const EsCell *const *rows; /* of the lines table, by rising line */
    guint lines, hit;
    gboolean has_twins;  /* other versions of the path ran too */
    GPtrArray *source;   /* its lines of text; NULL unless the recording has the text that ran */
    const char *problem; /* why no text can be put beside the counts; may be NULL for a library */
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
