/* The headlines, tables and labels from which each verb builds its text report. */
#pragma once

#include "export/figures.h"
#include "export/short_paths.h"
#include "export/text/grid.h"
#include "export/text/sort.h"
#include "export/view.h"

/* How --sort has fared in one report. */
typedef struct {
    gboolean has_tables;
    gboolean is_done;     /* some table had its column */
    gboolean adds_column; /* none shows it by itself, so those that can are to add it */
} EsSorting;

struct EsText {
    const EsRecording *recording;
    const EsView *view;
    FILE *out;
    guint width;           /* to fit in, or 0 */
    EsShortPaths *paths;   /* NULL under --full-paths */
    GHashTable *explained; /* the columns whose meanings have been given */
    gboolean *has_estimates;
    EsSorting *sorting;
};

/* The recording's table, or NULL if --table asks for another or -f has left it out. */
const EsTable *es_text_table(const EsText *text, const EsSchema *schema);

/* One line, made printable and fitted to the width. */
void es_text_line(const EsText *text, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Words of our own after `lead`, wrapped to the width. Later lines are indented by four. */
void es_text_paragraph(const EsText *text, const char *lead, const char *prose);

/* A blank line, and then the table's totals. */
void es_text_headline(const EsText *text, const EsTable *table);

/* "name (file:line)", or as much of that as is known. */
char *es_text_location(const EsText *text, const char *name, const char *file, guint64 line);

/* es_text_grid() makes a grid headed by the titles of the NULL-terminated `columns`.
 * es_text_print() prints it and, under --explain, their meanings. */
EsGrid *es_text_grid(const EsColumn *const *columns);
void es_text_print(const EsText *text, const EsGrid *grid, const EsColumn *const *columns);

/* For a grid that is filled by hand: the one of its `columns` that --sort names, or NULL. */
const EsColumn *es_text_sort_column(const EsText *text, const EsColumn *const *columns);

void es_text_add_figure(const EsText *text, EsGrid *grid, const EsColumn *column, guint64 amount,
                        gboolean is_estimate);

/* One column of a listing: a column of the table, or what is derived from one. A list of these ends
 * with one that is all zero. */
typedef struct {
    guint column;
    const EsColumn *about; /* the title and meaning, if not the column's own */
    guint percent;         /* for a percentile of a histogram */
    gboolean is_spare;     /* see es_grid_spare() */
    char *(*label)(const EsText *text, const EsCell *row, guint column, gconstpointer data);
    gconstpointer data;
    EsScore score; /* for --sort, if the label shows another figure than that in the column */
} EsField;

#define ES_FIELD_PERCENTILE(column, number)               \
    {                                                     \
        column, &es_derived[ES_DERIVED_P##number], number \
    }
#define ES_FIELD_SHARE(column)                \
    {                                         \
        column, &es_derived[ES_DERIVED_SHARE] \
    }
#define ES_FIELD_BAR(column)                \
    {                                       \
        column, &es_derived[ES_DERIVED_BAR] \
    }

/* A label for a function whose name is in the column, and its file and line in the two after. */
char *es_label_function(const EsText *text, const EsCell *row, guint column, gconstpointer unused);

/* Orders the rows of `table` by the field that --sort names, if it names one. */
void es_text_sort(const EsText *text, const EsTable *table, GPtrArray *rows, const EsField *fields);

/* Prints as many of the `rows` of `table` as --limit allows, or nothing if there are none. They
 * keep their order, unless --sort asks for another. */
void es_text_list(const EsText *text, const EsTable *table, const GPtrArray *rows,
                  const EsField *fields);
