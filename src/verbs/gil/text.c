#include "export/text/histogram.h"
#include "export/text/stacks.h"
#include "verbs/gil/gil.h"

static guint64 involvement(const EsCell *row, guint unused)
{
    return row[ES_THREAD_HOLD].number + row[ES_THREAD_WAIT].number;
}

static void print_threads(const EsText *text, const EsTable *table)
{
    static const EsField fields[] = {
        {ES_THREAD_HOLD},
        {ES_THREAD_WAIT},
        {ES_THREAD_WAITS},
        ES_FIELD_PERCENTILE(ES_THREAD_HISTOGRAM, 99),
        {ES_THREAD_MAX},
        {ES_PROCESS_COLUMN, &es_threads_schema.columns[ES_PROCESS_COLUMN]},
        {ES_THREAD_TID},
        {ES_THREAD_NAME},
        {0},
    };
    g_autoptr(GPtrArray) rows = es_table_sorted_by(table, involvement, 0);
    es_text_headline(text, table);
    es_text_list(text, table, rows, fields);
    g_autoptr(GArray) waits = NULL;
    for (guint i = 0; i < rows->len; i++)
        es_histogram_merge(&waits, ((const EsCell *)rows->pdata[i])[ES_THREAD_HISTOGRAM].histogram);
    if (waits)
        fputs("\nLength of waits\n", text->out);
    es_print_histogram(waits, text->out);
}

void es_print_gil(const EsText *text)
{
    static const EsField blocking[] = {
        {ES_HOLDER_BLOCKING}, ES_FIELD_SHARE(ES_HOLDER_BLOCKING), {ES_HOLDER_SAMPLES}, {0}};
    const EsTable *threads = es_text_table(text, &es_threads_schema);
    const EsTable *holders = es_text_table(text, &es_holders_schema);
    /* A total of no waits would suggest that there is a GIL. The note says that there is none. */
    if (threads && (es_table_size(threads) || !es_gil_is_absent(text->recording)))
        print_threads(text, threads);
    if (holders)
        es_print_by_line(text, holders, es_holders_schema.title, blocking);
}
