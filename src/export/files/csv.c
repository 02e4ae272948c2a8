/* One table, as RFC 4180 has it. */
#include <string.h>

#include "export/files/folded.h"
#include "export/paths.h"
#include "export/view.h"
#include "recording/narrow.h"

static const guint percentiles[] = {50, 90, 99};

/* A spreadsheet runs a cell that begins like a formula, even in quotes. An apostrophe stops that.
 * A name that begins with one gets another, so that distinct names stay distinct. */
static void write_quoted(const char *text, FILE *out)
{
    const char *start = text + strspn(text, " ");
    fputs(*start && strchr("=+-@\t\r\n'", *start) ? "\"'" : "\"", out);
    for (const char *at = text; *at; at++) {
        if (*at == '"')
            fputs("\"\"", out);
        else if (g_ascii_iscntrl(*at) && *at != '\n')
            fprintf(out, "\\x%02x", *at);
        else
            putc_unlocked(*at, out);
    }
    fputc('"', out);
}

/* The columns to write, in their order. */
typedef struct {
    guint count;
    guint columns[ES_MAX_COLUMNS];
} Order;

/* Columns that only qualify a row or a figure come last. */
static Order order_columns(const EsTable *table)
{
    const EsSchema *schema = es_table_schema(table);
    Order order = {0};
    for (guint late = 0; late < 2; late++)
        for (guint i = 1; schema->columns[i].name; i++)
            if (!(schema->columns[i].traits & (ES_COLUMN_QUALIFIES | ES_COLUMN_EVIDENCE)) ==
                    !late &&
                es_table_uses(table, i))
                order.columns[order.count++] = i;
    return order;
}

static void write_headings(const EsSchema *schema, const Order *order, FILE *out)
{
    for (guint n = 0; n < order->count; n++) {
        const EsColumn *column = &schema->columns[order->columns[n]];
        if (column->kind != ES_COLUMN_HISTOGRAM)
            fprintf(out, "%s%s", n ? "," : "", column->name);
        else
            for (gsize p = 0; p < G_N_ELEMENTS(percentiles); p++)
                fprintf(out, ",p%u_ns", percentiles[p]);
    }
}

static void write_cells(const EsRecording *recording, const EsSchema *schema, const Order *order,
                        const EsCell *row, EsFolding *folding, FILE *out)
{
    for (guint n = 0; n < order->count; n++) {
        guint i = order->columns[n];
        EsColumnKind kind = schema->columns[i].kind;
        if (n && kind != ES_COLUMN_HISTOGRAM)
            fputc(',', out);
        if (kind == ES_COLUMN_TEXT) {
            write_quoted(row[i].text, out);
        } else if (kind == ES_COLUMN_STACK) {
            g_autoptr(GString) text = g_string_new(NULL);
            es_fold(folding, row[i].stack, text);
            write_quoted(text->str, out);
        } else if (kind == ES_COLUMN_HISTOGRAM) {
            for (gsize p = 0; p < G_N_ELEMENTS(percentiles); p++)
                fprintf(out, ",%" G_GUINT64_FORMAT, es_row_percentile(row, i, percentiles[p]));
        } else if (!es_is_unknown(recording, &schema->columns[i], row, row[i])) {
            fprintf(out, "%" G_GUINT64_FORMAT, row[i].number);
        }
    }
}

static void write_csv(const EsRecording *recording, const EsView *view, FILE *out)
{
    /* The choice of table must not depend on its rows, since all intervals share the headings. */
    const EsTable *table = recording->tables->pdata[0];
    if (view->table || es_is_left_out(recording, es_table_schema(table)))
        table = es_path_table(recording, view);
    const EsSchema *schema = es_table_schema(table);
    gboolean by_process =
        schema->is_by_process || json_is_true(json_object_get(recording->settings, "per-process"));
    gboolean by_interval = view->is_repeated;
    Order order = order_columns(table);
    if (!view->continued) {
        write_headings(schema, &order, out);
        fprintf(out, "%s%s\r\n", by_process ? ",pid" : "",
                by_interval ? ",interval_start_unix_ns" : "");
    }
    g_autoptr(EsFolding) folding = es_folding_new();
    g_autoptr(GPtrArray) rows = es_table_sorted(table, schema->rank);
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        write_cells(recording, schema, &order, row, folding, out);
        if (by_process)
            fprintf(out, ",%u", es_pid_of(row[ES_PROCESS_COLUMN].number));
        if (by_interval)
            fprintf(out, ",%" G_GUINT64_FORMAT, recording->start_unix_ns);
        fputs("\r\n", out);
    }
}

const EsFormat es_csv_format = {"csv", {".csv"}, write_csv, ES_FORMAT_APPENDS | ES_FORMAT_COMPARES};
