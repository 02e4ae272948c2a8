#include "export/text_stacks.h"

#include <string.h>

#include "export/paths.h"

enum {
    CALLERS_SHOWN = 4,
};

static char *callers_text(const EsStack *stack)
{
    GString *text = g_string_new(NULL);
    for (guint shown = 1; shown < stack->depth && shown <= CALLERS_SHOWN; shown++) {
        const EsFrame *frame = stack->frames[stack->depth - 1 - shown];
        g_string_append_printf(text, "%s%s:%u", shown > 1 ? " < " : "", frame->name, frame->line);
    }
    if (stack->depth > CALLERS_SHOWN + 1)
        g_string_append(text, " < ...");
    return g_string_free(text, FALSE);
}

void es_print_by_line(const EsTable *table, const EsStackListing *listing, guint64 limit, FILE *out)
{
    const EsSchema *schema = es_table_schema(table);
    guint frames = es_column_of_kind(schema, ES_COLUMN_STACK), columns = 0;
    while (schema->columns[columns].name)
        columns++;
    g_autoptr(EsTable) lines = es_table_new(schema);
    g_autoptr(GHashTable) heaviest = g_hash_table_new(NULL, NULL); /* a row of lines -> a stack */
    g_autoptr(GPtrArray) stacks = es_table_sorted(table, listing->order);
    for (guint i = 0; i < stacks->len; i++) {
        EsCell row[ES_MAX_COLUMNS];
        memcpy(row, stacks->pdata[i], columns * sizeof *row);
        const EsStack *whole = row[frames].stack;
        if (!row[listing->order].number || !whole->depth)
            continue;
        EsStack innermost = {whole->frames + whole->depth - 1, 1};
        row[frames].stack = &innermost;
        gboolean is_new = !es_table_find(lines, row);
        es_table_add(lines, row);
        if (is_new)
            g_hash_table_insert(heaviest, (gpointer)es_table_find(lines, row), (gpointer)whole);
    }
    if (!es_table_size(lines))
        return;

    g_autofree char *headings = g_strconcat(listing->headings, "|LINE|CHIEFLY CALLED FROM", NULL);
    g_autoptr(EsGrid) grid = es_grid_new(headings);
    g_autoptr(GPtrArray) rows = es_table_sorted(lines, listing->order);
    guint shown = es_grid_take(grid, rows->len, limit);
    guint64 total = es_table_total(lines, listing->order);
    for (guint i = 0; i < shown; i++) {
        const EsCell *row = rows->pdata[i];
        g_autofree char *line = es_frame_text(row[frames].stack->frames[0]);
        g_autofree char *callers = callers_text(g_hash_table_lookup(heaviest, row));
        listing->add_figures(grid, row, total);
        es_grid_add(grid, line);
        es_grid_add(grid, callers);
    }
    fprintf(out, "\n%s\n", listing->title);
    es_grid_print(grid, out);
}
