/* The table of output formats. A format turns a recording into bytes, and touches nothing else. */
#pragma once

#include <stdio.h>

#include "base/options.h"
#include "recording/recording.h"

/* Prints the tables of one verb as text; see text_report.h. */
typedef struct EsText EsText;
typedef void (*EsPrinter)(const EsText *text);

/* How the user wants to see a recording. */
typedef struct {
    const EsOptions *options;
    EsPrinter print;
    gboolean continued; /* an earlier report has gone to the same stream */
    guint width;        /* the columns that text must fit in, or 0 */
} EsView;

typedef enum {
    ES_FORMAT_APPENDS = 1 << 0, /* reports can follow each other in one stream */
    ES_FORMAT_BINARY = 1 << 1,
    ES_FORMAT_GZIPPED = 1 << 2,  /* by its writer */
    ES_FORMAT_COMPARES = 1 << 3, /* it can show the result of `diff` */
    ES_FORMAT_SUMS = 1 << 4,     /* with -i, a file is replaced by the sum so far each time */
} EsFormatTraits;

typedef struct {
    const char *name;
    const char *suffixes[4]; /* of the files that get this format by default, less any ".gz" */
    /* The caller checks `out` for errors. */
    void (*write)(const EsRecording *recording, const EsView *view, FILE *out);
    EsFormatTraits traits;
    /* Whether it can show a table. It suits the verbs that have such a table; NULL suits all. */
    gboolean (*shows)(const EsSchema *schema);
    /* Optional: fails if the format cannot hold this recording, and warns of what it leaves out. */
    gboolean (*check)(const EsRecording *recording, GError **error);
} EsFormat;

/* --output, --format, --limit, --table, --weight, --explain and --full-paths */
extern const EsOption es_output_options[];

/* The format that the options ask for, by name or by the output's suffix. Fails if that format,
 * or the table or weight that they name, does not suit the verb. */
const EsFormat *es_format_choose(const EsOptions *options, const char *verb, GError **error);

/* Fails if --table or --weight names something that the verb does not have. */
gboolean es_format_check_selection(const EsOptions *options, const char *verb, GError **error);
