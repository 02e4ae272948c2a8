#include "recording/merge.h"

#include "recording/weight.h"

/* `rounding` is random, from 0 to 1, so the chance that a fraction is rounded up equals its
 * size. */
static guint64 scaled(guint64 value, double scale, double rounding)
{
    if (scale == 1) /* a double would round large values */
        return value;
    return (guint64)MIN((double)value * scale + rounding, (double)G_MAXINT64);
}

/* Rounds the running total and not each bin, so that the bins still add up to the row's count. */
static EsHistogram *scaled_histogram(const EsHistogram *histogram, double scale, double rounding)
{
    EsHistogram *result = NULL;
    guint64 total = 0, given = 0;
    for (guint i = 0; histogram && i < histogram->len; i++) {
        const EsBin *bin = &g_array_index(histogram, EsBin, i);
        total += bin->count;
        es_histogram_add(&result, bin->bucket, scaled(total, scale, rounding) - given);
        given = scaled(total, scale, rounding);
    }
    return result;
}

static void add_scaled(EsTable *table, const EsCell *row, double scale)
{
    const EsColumn *columns = es_table_schema(table)->columns;
    g_autoptr(GPtrArray) histograms = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    double rounding = g_random_double();
    EsCell copy[ES_MAX_COLUMNS];
    for (guint i = 0; columns[i].name; i++) {
        copy[i] = row[i];
        if (columns[i].kind == ES_COLUMN_SUM && !(columns[i].traits & ES_COLUMN_EVIDENCE))
            copy[i].number = scaled(row[i].number, scale, rounding);
        if (columns[i].kind == ES_COLUMN_HISTOGRAM &&
            (copy[i].histogram = scaled_histogram(row[i].histogram, scale, rounding)))
            g_ptr_array_add(histograms, copy[i].histogram);
    }
    es_table_add(table, copy);
}

/* How many events a row stands for: its first count, but not a "live_" one, which says what was
 * held at one time and not what happened. */
static guint64 events_of(const EsSchema *schema, const EsCell *row)
{
    for (guint i = 0; schema->columns[i].name; i++) {
        const EsColumn *column = &schema->columns[i];
        if (column->kind == ES_COLUMN_SUM && es_unit_of(column->name) == ES_UNIT_COUNT &&
            !g_str_has_prefix(column->name, "live_"))
            return row[i].number;
    }
    return 1;
}

void es_recording_add_rows(EsRecording *into, const EsTable *from, double scale, guint max_rows)
{
    const EsSchema *schema = es_table_schema(from);
    EsTable *table = es_recording_table(into, schema);
    const GPtrArray *rows = es_table_rows(from);
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        if (es_table_size(table) >= max_rows && !es_table_find(table, row))
            es_recording_lose(into, ES_LOSS_TABLE_FULL,
                              scaled(events_of(schema, row), scale, g_random_double()));
        else if (scale == 1)
            es_table_add(table, row);
        else
            add_scaled(table, row, scale);
    }
}

void es_recording_add_loss(EsRecording *into, const EsRecording *from)
{
    for (GTreeNode *at = g_tree_node_first(from->lost); at; at = g_tree_node_next(at))
        es_recording_lose_named(into, g_tree_node_key(at), *(guint64 *)g_tree_node_value(at));
}

void es_recording_add_header(EsRecording *into, const EsRecording *from, guint max_processes)
{
    es_recording_add_loss(into, from);
    for (GTreeNode *at = g_tree_node_first(from->processes);
         at && (guint)g_tree_nnodes(into->processes) < max_processes; at = g_tree_node_next(at))
        es_recording_copy_process(into, g_tree_node_value(at));
    guint64 end = from->start_unix_ns + from->duration_ns;
    if (!into->start_unix_ns) {
        into->start_unix_ns = from->start_unix_ns;
        into->host = from->host;
    }
    into->duration_ns = MAX(into->duration_ns, end - MIN(end, into->start_unix_ns));
}

void es_recording_merge(EsRecording *into, const EsRecording *from, guint max_rows)
{
    es_recording_add_header(into, from, max_rows);
    for (guint i = 0; i < from->tables->len; i++)
        es_recording_add_rows(into, from->tables->pdata[i], 1, max_rows);
    if (into->contents->trim)
        into->contents->trim(into);
}
