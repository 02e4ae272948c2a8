/* Every result is a table: rows with key columns and value columns. A schema says how each value
 * combines, so one piece of code merges, sorts and saves the results of every verb. */
#pragma once

#include "recording/histogram.h"
#include "recording/stack.h"

typedef enum {
    /* Keys */
    ES_COLUMN_PROCESS, /* the id of an EsProcessInfo, or 0 for all processes together */
    ES_COLUMN_TEXT,    /* interned, never NULL */
    ES_COLUMN_NUMBER,
    ES_COLUMN_STACK,
    /* Values */
    ES_COLUMN_SUM,
    ES_COLUMN_MAX,
    ES_COLUMN_MIN,       /* 0 until there is a value */
    ES_COLUMN_HISTOGRAM, /* of nanoseconds; always follows its MIN and its MAX column */
} EsColumnKind;

typedef enum {
    ES_COLUMN_QUALIFIES = 1 << 0, /* a key that keeps rows apart, but is not in their name */
    ES_COLUMN_OVERLAPS = 1 << 1,  /* rows count the same things, so their sum means nothing */
    ES_COLUMN_MINOR = 1 << 2,     /* the page shows it only on request */
    ES_COLUMN_EVIDENCE = 1 << 3,  /* it counts the samples behind an estimate, and is no weight */
    ES_COLUMN_ESTIMATED = 1 << 4, /* an estimate even in a row with no count of samples */
    ES_COLUMN_PROBED = 1 << 5,    /* only probes can give it; see es_is_unknown() */
    ES_COLUMN_RARE = 1 << 6,      /* CSV and pprof leave it out where it is 0 in every row */
} EsColumnTraits;

/* Text reports and the page take all their words for a column from here. Its name gives its unit;
 * see weight.h. */
typedef struct {
    const char *name;
    EsColumnKind kind;
    const char *title;
    const char *meaning; /* whole sentences */
    const char *total;   /* optional: what follows its sum in a headline, for es_text_for_count() */
    EsColumnTraits traits;
    guint16 samples; /* optional: the column that counts its samples; any make it an estimate */
    /* Optional: a column, which may be this one, that is 0 where this figure was not measured. */
    guint16 known_if;
    /* Optional, for a figure that is only partly sampled: the most that a sample stands for, on
     * average. The figure is an estimate only if its samples can make up a hundredth of it. */
    guint64 sample_worth;
    const char *sort_key; /* optional: the word for it after --sort, if its title is a poor one */
} EsColumn;

enum {
    ES_PROCESS_COLUMN = 0, /* the first column of every table */
    ES_MAX_COLUMNS = 24,
};

/* What rows can be weighed by: a SUM column, or two of them together. */
typedef struct {
    const EsColumn *about;
    guint column;
    guint plus; /* the second column, or 0 */
} EsWeight;

typedef struct {
    const char *name;
    const char *title;
    const char *meaning;
    EsWeight preferred[4]; /* the weights to try before the other SUM columns; see weight.h */
    guint rank;            /* the column that orders the rows by default, largest first */
    /* Optional, for a table with no stacks: its rows can still be a pprof profile, with this column
     * as the default weight. */
    guint profile_weight;
    gboolean names_matches; /* each function that -f let in shows in a row, under its own name */
    gboolean is_of_files;   /* a row belongs to its "file", and to no process */
    gboolean is_auxiliary;  /* its rows only annotate those of other tables, and measure nothing */
    gboolean is_by_process; /* each row is of one process, even without --per-process */
    gboolean is_series;     /* its rows are levels at different times, so their sum means nothing */
    EsColumn columns[ES_MAX_COLUMNS]; /* keys, then values; ended by one with no name */
} EsSchema;

/* A row is an array of cells, one for each column. */
typedef union {
    guint64 number;
    const char *text;
    const EsStack *stack;
    EsHistogram *histogram;
} EsCell;

/* The index of a column, or 0 if there is none of that name or kind. */
guint es_column_named(const EsSchema *schema, const char *name);
guint es_column_of_kind(const EsSchema *schema, EsColumnKind kind);

static inline gboolean es_has_stacks(const EsSchema *schema)
{
    return es_column_of_kind(schema, ES_COLUMN_STACK) != 0;
}

typedef struct EsTable EsTable;

EsTable *es_table_new(const EsSchema *schema);
void es_table_free(EsTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsTable, es_table_free)

const EsSchema *es_table_schema(const EsTable *table);
guint es_table_size(const EsTable *table);

/* The row whose keys are those of `row`, or NULL. */
const EsCell *es_table_find(const EsTable *table, const EsCell *row);

/* Combines a copy of `row` with the row that has the same keys, or makes it a new row. */
void es_table_add(EsTable *table, const EsCell *row);
/* The same, but adds nothing and returns FALSE if that would make more than `max_rows` rows. */
gboolean es_table_add_within(EsTable *table, const EsCell *row, guint max_rows);

/* Removes the rows that are not in `kept`, a set of const EsCell *. */
void es_table_keep(EsTable *table, GHashTable *kept);

/* A copy in which the rows of all processes are combined. */
EsTable *es_table_of_all_processes(const EsTable *table);

/* The rows (const EsCell *) in the order of arrival. */
const GPtrArray *es_table_rows(const EsTable *table);

/* The rows by falling `score`, then by their keys. The table keeps owning the rows. */
typedef guint64 (*EsScore)(const EsCell *row, guint argument);
GPtrArray *es_table_sorted_by(const EsTable *table, EsScore score, guint argument);
GPtrArray *es_table_sorted(const EsTable *table, guint column);
GPtrArray *es_table_sorted_by_key(const EsTable *table);

guint64 es_table_total(const EsTable *table, guint column);

static inline gboolean es_table_uses(const EsTable *table, guint column)
{
    return !(es_table_schema(table)->columns[column].traits & ES_COLUMN_RARE) ||
           es_table_total(table, column);
}

/* A percentile of the histogram in `column` of `row`. */
guint64 es_row_percentile(const EsCell *row, guint column, guint percent);
