#include "base/units.h"
#include "export/text.h"
#include "export/text_histogram.h"
#include "export/text_stacks.h"

static guint64 involvement(const EsCell *row, guint unused)
{
    return row[ES_THREAD_HOLD].number + row[ES_THREAD_WAIT].number;
}

static void add_holder(EsGrid *grid, const EsCell *row, guint64 total)
{
    es_grid_add(grid, es_show_duration(row[ES_HOLDER_BLOCKING].number).text);
    es_grid_add(grid, es_show_share(row[ES_HOLDER_BLOCKING].number, total).text);
}

static void add_thread(EsGrid *grid, const EsCell *row)
{
    es_grid_add(grid, es_show_duration(row[ES_THREAD_HOLD].number).text);
    es_grid_add(grid, es_show_duration(row[ES_THREAD_WAIT].number).text);
    es_grid_add(grid, es_show_count(row[ES_THREAD_WAITS].number).text);
    es_grid_add(grid, es_show_duration(es_row_percentile(row, ES_THREAD_HISTOGRAM, 99)).text);
    es_grid_add(grid, es_show_duration(row[ES_THREAD_MAX].number).text);
    es_grid_addf(grid, "%u", es_pid_of(row[ES_PROCESS_COLUMN].number));
    es_grid_addf(grid, "%" G_GUINT64_FORMAT, row[ES_THREAD_TID].number);
    es_grid_add(grid, row[ES_THREAD_NAME].text);
}

void es_print_gil(const EsRecording *recording, const EsOptions *options, FILE *out)
{
    static const EsStackListing holders = {"What held the GIL while other threads waited",
                                           ">HELD|>SHARE", ES_HOLDER_BLOCKING, add_holder};
    const EsTable *table = es_recording_table(recording, &es_threads_schema);
    guint64 limit = es_options_number(options, "limit");
    fprintf(out, "\n%s waits for the GIL, %s in all\n",
            es_show_count(es_table_total(table, ES_THREAD_WAITS)).text,
            es_show_duration(es_table_total(table, ES_THREAD_WAIT)).text);
    g_autoptr(GPtrArray) rows = es_table_sorted_by(table, involvement, 0);
    g_autoptr(EsGrid) grid =
        es_grid_new(">HELD|>WAITED|>WAITS|>P99 WAIT|>MAX WAIT|>PID|>TID|THREAD");
    g_autoptr(GArray) waits = NULL;
    guint shown = es_grid_take(grid, rows->len, limit);
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        es_histogram_merge(&waits, row[ES_THREAD_HISTOGRAM].histogram);
        if (i < shown)
            add_thread(grid, row);
    }
    if (rows->len)
        es_grid_print(grid, out);
    if (waits)
        fputs("\nLength of waits\n", out);
    es_print_histogram(waits, out);
    es_print_by_line(es_recording_table(recording, &es_holders_schema), &holders, limit, out);
}
