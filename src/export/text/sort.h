/* --sort KEY. A key names a column by its heading or by its name in JSON, with or without "_ns".
 * Case and punctuation make no difference, so "SELF TIME" and "self-time" are one key. */
#pragma once

#include "export/view.h"

gboolean es_column_has_key(const EsColumn *column, const char *key);

/* Adds to `columns` all that the text of such recordings can be sorted by. */
void es_add_sortable_columns(const EsContents *contents, GPtrArray *columns);

/* A key for each of the `columns`, with commas between them. */
char *es_sort_keys(const GPtrArray *columns);

/* A row's place in an order: texts go from A to Z, and numbers from the largest down. */
typedef struct {
    guint64 number;
    char *text; /* or NULL; es_sort() frees it */
} EsSortValue;

/* Rows with equal values keep their order. */
void es_sort(GPtrArray *rows, EsSortValue (*value_of)(gconstpointer row, gconstpointer data),
             gconstpointer data);
