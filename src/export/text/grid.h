/* Aligned text tables. Every cell is made printable, so a target's names can go straight in. */
#pragma once

#include <glib.h>
#include <stdio.h>

typedef struct EsGrid EsGrid;

/* `headings` are separated by '|'. One that begins with '>' has its column aligned to the right.
 * One that begins with '?' is the first to give way when the rows do not fit. */
EsGrid *es_grid_new(const char *headings);
void es_grid_free(EsGrid *grid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsGrid, es_grid_free)

/* Marks a column of figures to be left out, if names would otherwise be cut short. */
void es_grid_spare(EsGrid *grid, guint column);

/* Cells fill the rows from left to right. */
void es_grid_add(EsGrid *grid, const char *text);
void es_grid_addf(EsGrid *grid, const char *format, ...) G_GNUC_PRINTF(2, 3);
void es_grid_add_bar(EsGrid *grid, guint64 value, guint64 largest);

/* How many of `available` rows to add under --limit `limit`. The rest are mentioned at the end. */
guint es_grid_take(EsGrid *grid, guint available, guint64 limit);

/* Unless `width` is 0, the columns of text are narrowed until the rows fit in it. */
void es_grid_print(const EsGrid *grid, guint width, FILE *out);
