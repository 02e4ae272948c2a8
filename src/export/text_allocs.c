#include <string.h>

#include "base/units.h"
#include "export/grid.h"
#include "export/text.h"

const char *const es_allocs_orders[] = {"count", "bytes", NULL};

static void add_type(EsGrid *grid, const EsCell *row)
{
    const char *module = row[ES_TYPE_MODULE].text;
    if (!*module || strcmp(module, "builtins") == 0)
        es_grid_add(grid, row[ES_TYPE_NAME].text);
    else
        es_grid_addf(grid, "%s.%s", module, row[ES_TYPE_NAME].text);
}

static void add_size_class(EsGrid *grid, const EsCell *row)
{
    es_grid_add(grid, es_show_bytes(row[ES_SIZE_MAX_BYTES].number).text);
}

/* In both tables the bytes follow the count. */
static void print_table(const EsTable *table, const char *what, const char *headings,
                        void (*add_key)(EsGrid *, const EsCell *), const EsOptions *options,
                        FILE *out)
{
    guint count = es_table_schema(table)->rank, bytes = count + 1;
    guint order = g_strcmp0(es_options_text(options, "sort"), "bytes") == 0 ? bytes : count;
    fprintf(out, "\n%s %s, %s\n", es_show_count(es_table_total(table, count)).text, what,
            es_show_bytes(es_table_total(table, bytes)).text);
    if (!es_table_size(table))
        return;
    guint64 total = es_table_total(table, order);
    g_autoptr(GPtrArray) rows = es_table_sorted(table, order);
    g_autoptr(EsGrid) grid = es_grid_new(headings);
    guint shown = es_grid_take(grid, rows->len, es_options_number(options, "limit"));
    const EsCell *top = rows->pdata[0];
    for (guint i = 0; i < shown; i++) {
        const EsCell *row = rows->pdata[i];
        add_key(grid, row);
        es_grid_add(grid, es_show_count(row[count].number).text);
        es_grid_add(grid, es_show_bytes(row[bytes].number).text);
        es_grid_add(grid, es_show_share(row[order].number, total).text);
        es_grid_add_bar(grid, row[order].number, top[order].number);
    }
    es_grid_print(grid, out);
}

void es_print_allocs(const EsRecording *recording, const EsOptions *options, FILE *out)
{
    print_table(es_recording_table(recording, &es_types_schema), "objects created",
                "TYPE|>COUNT|>BYTES|>SHARE|", add_type, options, out);
    print_table(es_recording_table(recording, &es_sizes_schema), "allocator requests",
                ">SIZE UP TO|>COUNT|>BYTES|>SHARE|", add_size_class, options, out);
}
