/* A saved trace, as a table. The text that `trace` itself streams is in timeline/text.c. */
#include <string.h>

#include "base/units.h"
#include "export/grid.h"
#include "export/text.h"

enum {
    DEEPEST_INDENT = 40,
};

const char *const es_trace_orders[] = {"start", "duration", NULL};

/* Calls that began before tracing share one start, so the outer ones go first. */
static int compare_starts(gconstpointer a, gconstpointer b)
{
    const EsCell *first = *(const EsCell *const *)a, *second = *(const EsCell *const *)b;
    guint column = first[ES_TRACE_START].number != second[ES_TRACE_START].number ? ES_TRACE_START
                                                                                 : ES_TRACE_DEPTH;
    return (first[column].number > second[column].number) -
           (first[column].number < second[column].number);
}

static void add_label(EsGrid *grid, const EsCell *row, gboolean indented)
{
    g_autoptr(GString) label = g_string_new(NULL);
    const char *kind = row[ES_TRACE_KIND].text, *name = row[ES_TRACE_NAME].text;
    const char *module = row[ES_TRACE_MODULE].text;
    guint64 line = row[ES_TRACE_LINE].number;
    int indent = indented ? 2 * (int)MIN(row[ES_TRACE_DEPTH].number, DEEPEST_INDENT) : 0;
    if (strcmp(kind, "line") == 0)
        g_string_printf(label, "line %" G_GUINT64_FORMAT, line);
    else if (strcmp(kind, "exception") == 0)
        g_string_printf(label, "!! %s at line %" G_GUINT64_FORMAT, name, line);
    else if (strcmp(kind, "c") == 0)
        g_string_printf(label, "%s%s%s", module, *module ? "." : "", name);
    else
        g_string_printf(label, "%s (%s:%" G_GUINT64_FORMAT ")", name, row[ES_TRACE_FILE].text,
                        line);
    if (*row[ES_TRACE_REMARK].text)
        g_string_append_printf(label, " [%s]", row[ES_TRACE_REMARK].text);
    es_grid_addf(grid, "%*s%s", indent, "", label->str);
}

void es_print_trace(const EsRecording *recording, const EsOptions *options, FILE *out)
{
    const EsTable *table = es_recording_table(recording, &es_trace_calls_schema);
    gboolean by_start = g_strcmp0(es_options_text(options, "sort"), "duration") != 0;
    g_autoptr(GPtrArray) rows = es_table_sorted(table, ES_TRACE_DURATION);
    if (by_start)
        g_ptr_array_sort(rows, compare_starts);
    fputc('\n', out);
    if (!rows->len) {
        fputs("No call was traced.\n", out);
        return;
    }
    g_autoptr(EsGrid) grid = es_grid_new(">SECONDS|>DURATION|>TID|THREAD|CALL");
    guint shown = es_grid_take(grid, rows->len, es_options_number(options, "limit"));
    for (guint i = 0; i < shown; i++) {
        const EsCell *row = rows->pdata[i];
        guint64 duration = row[ES_TRACE_DURATION].number / MAX(row[ES_TRACE_COUNT].number, 1);
        guint64 start = row[ES_TRACE_START].number;
        es_grid_addf(grid, "%.6f", (double)(start - MIN(start, recording->start_unix_ns)) / 1e9);
        es_grid_add(grid, duration ? es_show_duration(duration).text : "");
        es_grid_addf(grid, "%" G_GUINT64_FORMAT, row[ES_TRACE_TID].number);
        es_grid_add(grid, row[ES_TRACE_THREAD].text);
        add_label(grid, row, by_start);
    }
    es_grid_print(grid, out);
}
