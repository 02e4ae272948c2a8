/* Tables with stacks, as text: by innermost line, with the callers of the heaviest stack there. */
#pragma once

#include "export/grid.h"
#include "recording/table.h"

typedef struct {
    const char *title;
    const char *headings; /* of the figures; two columns follow them */
    guint order;          /* the column to sort by; rows with nothing in it are left out */
    void (*add_figures)(EsGrid *grid, const EsCell *row, guint64 total);
} EsStackListing;

void es_print_by_line(const EsTable *table, const EsStackListing *listing, guint64 limit,
                      FILE *out);
