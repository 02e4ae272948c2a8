/* The tabs of `top`, as data: which verb each runs, and how one of its tables is shown. */
#pragma once

#include "base/units.h"
#include "top/feed.h"

typedef enum {
    ES_FIGURE_NOW, /* a rate over the latest interval; for a time, a share of one CPU */
    ES_FIGURE_SO_FAR,
    ES_FIGURE_P50,
    ES_FIGURE_P99,
} EsFigureKind;

typedef struct {
    const char *heading;
    EsFigureKind kind;
    const char *column;
} EsFigure;

enum {
    ES_MAX_FIGURES = 6,
};

/* One row, as it is shown. */
typedef struct EsLine {
    char *label; /* printable */
    guint64 values[ES_MAX_FIGURES];
    EsShown texts[ES_MAX_FIGURES];
    EsHistogram *histogram;
    const EsFrame *function;    /* if it is of one */
    EsFocus focus;              /* if it is of a service or a process */
    const struct EsLine *group; /* the line of the service that it is listed under, or NULL */
} EsLine;

typedef struct {
    const char *title;
    const EsVerb *verb;
    const char *with_probes; /* what it would show, if it needs probes */

    /* It shows the verb's table of this name, or else the one that `derive` makes. */
    const char *table;
    EsTable *(*derive)(const EsRecording *recording);

    const char *subject; /* the heading of the labels */
    /* Returns the row's label, and sets what else the line is of. */
    char *(*label)(const EsSchema *schema, const EsCell *row, EsLine *line);
    EsFigure figures[ES_MAX_FIGURES + 1];
    gboolean per_process;
} EsTab;

extern const EsTab es_tabs[];
extern const guint es_tab_count;

/* "name (file:line)", with no folders. */
char *es_function_label(const EsFrame *function);

/* The lines of a tab. `latest` is the last interval of `total`. */
GPtrArray *es_tab_lines(const EsTab *tab, const EsRecording *total, const EsRecording *latest);
