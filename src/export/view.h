/* How the user wants to see a recording: in which format, and how much of it. */
#pragma once

#include <stdio.h>

#include "recording/recording.h"

/* What tells two paths of a flame graph apart, besides their functions. */
typedef enum {
    ES_PATH_PROCESSES = 1 << 0, /* a row of one process has that process as its root */
    ES_PATH_THREADS = 1 << 1,
    ES_PATH_OPCODES = 1 << 2,
    ES_PATH_LINES = 1 << 3, /* without this, each frame is at the first line of its function */
    ES_PATH_NO_BUILTINS = 1 << 4, /* their time goes to the frames that called them */
} EsPathDetail;

typedef struct EsFormat EsFormat;

typedef struct {
    const EsFormat *format;
    const char *output;           /* a path; NULL or "-" for standard output */
    const char *table, *weight;   /* NULL leaves the choice to the format */
    guint64 limit;                /* on the rows of a text table, or 0 */
    const char *sort;             /* the key of the column that orders those rows, or NULL */
    const char *const *functions; /* the globs of -f, or NULL */
    gboolean narrows;             /* the recording still has the other functions too */
    gboolean lines, own, glue;
    gboolean tree, callers;
    gboolean compares; /* it is of `diff`, so the weight may be a latency too */
    gboolean explain, full_paths;
    gboolean is_repeated; /* there is a report for each interval */
    json_t *services;     /* optional, for the page: a list of es_html_describe_service() */
    GHashTable *configs;  /* optional: EsContents -> the configuration of that verb */

    /* The configuration of the verb being shown, and what it asks for. es_view_for() sets them. */
    const void *config;
    EsPathDetail details;

    gboolean continued; /* an earlier report has gone to the same stream */
    guint width;        /* the columns that text must fit in, or 0 */
} EsView;

typedef struct EsText EsText;       /* see text/listing.h */
typedef struct EsAuthors EsAuthors; /* see graph/authors.h */

/* What the formats need to know of one verb. All but `print` are optional. */
typedef struct EsPresenter {
    void (*print)(const EsText *text); /* its tables, as text */
    EsPathDetail (*details)(const void *config);
    void (*prepare)(EsRecording *recording, const void *config);       /* runs before any format */
    void (*extend_guide)(const EsRecording *recording, json_t *guide); /* for the html page */
    void (*fold)(EsRecording *recording, EsAuthors *authors); /* --own, for tables without stacks */
    /* NULL-terminated: what its text shows besides the columns of its tables, for --sort. */
    const EsColumn *const *columns;
    /* Fails with es_misuse() if the options ask to be shown what these contents lack. */
    gboolean (*check)(const void *config, GError **error);
} EsPresenter;

/* Completes the view for one recording, with the configuration of its verb. */
static inline EsView es_view_for(const EsView *general, const EsRecording *recording)
{
    EsView view = *general;
    view.config = view.configs ? g_hash_table_lookup(view.configs, recording->contents) : NULL;
    view.details |= view.lines ? ES_PATH_LINES : 0;
    if (view.config && recording->contents->presenter->details)
        view.details |= recording->contents->presenter->details(view.config);
    return view;
}

typedef enum {
    ES_FORMAT_APPENDS = 1 << 0, /* reports can follow each other in one stream */
    ES_FORMAT_BINARY = 1 << 1,
    ES_FORMAT_GZIPPED = 1 << 2,      /* by its writer */
    ES_FORMAT_COMPARES = 1 << 3,     /* it can show the result of `diff` */
    ES_FORMAT_SUMS = 1 << 4,         /* with -i, a file is replaced by the sum so far each time */
    ES_FORMAT_HOLDS_PARTS = 1 << 5,  /* it can show a recording of several verbs */
    ES_FORMAT_KEEPS_FRAMES = 1 << 6, /* it holds the recording itself, so no frame is folded */
} EsFormatTraits;

/* A format turns a recording into bytes, and touches nothing else. */
struct EsFormat {
    const char *name;
    const char *suffixes[4]; /* of the files that get this format by default, less any ".gz" */
    /* The caller checks `out` for errors. */
    void (*write)(const EsRecording *recording, const EsView *view, FILE *out);
    EsFormatTraits traits;
    /* Whether it can show this table. A verb needs one such table to use the format. NULL: any. */
    gboolean (*shows)(const EsSchema *schema);
    /* Optional: fails if the format cannot hold this recording, and warns of what it leaves out. */
    gboolean (*check)(const EsRecording *recording, GError **error);
};

/* The formats that serve many verbs. A format for a single verb is in that verb's folder. */
extern const EsFormat es_text_format, es_json_format, es_html_format, es_svg_format, es_csv_format,
    es_pprof_format, es_folded_format, es_speedscope_format;
