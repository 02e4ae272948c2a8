#include <string.h>

#include "base/units.h"
#include "export/grid.h"
#include "export/text.h"
#include "export/text_stacks.h"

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
    guint count = es_column_named(es_table_schema(table), "count"), bytes = count + 1;
    guint order = g_strcmp0(es_options_text(options, "sort"), "bytes") == 0 ? bytes : count;
    fprintf(out, "\n%s %s, %s\n", es_show_count(es_table_total(table, count)).text, what,
            es_show_bytes(es_table_total(table, bytes)).text);
    if (!es_table_size(table))
        return;
    guint64 total = es_table_total(table, order);
    g_autoptr(GPtrArray) rows = es_table_sorted(table, order);
    g_autoptr(EsGrid) grid = es_grid_new(headings);
    while (rows->len > 1 && !((const EsCell *)rows->pdata[rows->len - 1])[order].number)
        g_ptr_array_set_size(rows, (int)rows->len - 1); /* all of them have died */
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

static void add_estimate(EsGrid *grid, guint64 bytes, guint64 requests, guint64 total)
{
    es_grid_add(grid, es_show_bytes(bytes).text);
    es_grid_add(grid, es_show_share(bytes, total).text);
    es_grid_add(grid, es_show_count(requests).text);
}

static void add_allocated(EsGrid *grid, const EsCell *row, guint64 total)
{
    add_estimate(grid, row[ES_SITE_BYTES].number, row[ES_SITE_COUNT].number, total);
}

static void add_live(EsGrid *grid, const EsCell *row, guint64 total)
{
    add_estimate(grid, row[ES_SITE_LIVE_BYTES].number, row[ES_SITE_LIVE_COUNT].number, total);
}

void es_print_allocs(const EsRecording *recording, const EsOptions *options, FILE *out)
{
    static const EsStackListing held = {
        "Where the memory that is still held was allocated (estimated from samples)",
        ">BYTES|>SHARE|>BLOCKS", ES_SITE_LIVE_BYTES, add_live};
    static const EsStackListing allocated = {"Where memory was allocated (estimated from samples)",
                                             ">BYTES|>SHARE|>REQUESTS", ES_SITE_BYTES,
                                             add_allocated};
    const EsTable *sites = es_recording_table(recording, &es_sites_schema);
    guint64 limit = es_options_number(options, "limit");
    if (json_object_get(recording->settings, "live"))
        print_table(es_recording_table(recording, &es_live_schema),
                    "objects created and still alive", "TYPE|>COUNT|>BYTES|>SHARE|", add_type,
                    options, out);
    es_print_by_line(sites, &held, limit, out);
    es_print_by_line(sites, &allocated, limit, out);
    print_table(es_recording_table(recording, &es_types_schema), "objects created",
                "TYPE|>COUNT|>BYTES|>SHARE|", add_type, options, out);
    print_table(es_recording_table(recording, &es_sizes_schema), "allocator requests",
                ">SIZE UP TO|>COUNT|>BYTES|>SHARE|", add_size_class, options, out);
}
