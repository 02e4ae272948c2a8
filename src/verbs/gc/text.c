#include "base/units.h"
#include "export/text/histogram.h"
#include "export/text/stacks.h"
#include "verbs/gc/gc.h"

static guint64 youngest_first(const EsCell *row, guint unused)
{
    return ~row[ES_GENERATION_NUMBER].number;
}

static void print_generations(const EsText *text, const EsTable *table)
{
    static const EsField fields[] = {
        {ES_GENERATION_NUMBER},
        {ES_GENERATION_COLLECTIONS},
        {ES_GENERATION_COLLECTED},
        {ES_GENERATION_TOTAL},
        ES_FIELD_PERCENTILE(ES_GENERATION_HISTOGRAM, 50),
        ES_FIELD_PERCENTILE(ES_GENERATION_HISTOGRAM, 99),
        {ES_GENERATION_MAX},
        {0},
    };
    g_autoptr(GPtrArray) rows = es_table_sorted_by(table, youngest_first, 0);
    es_text_headline(text, table);
    es_text_list(text, table, rows, fields);
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        fprintf(text->out, "\nPauses of generation %s\n",
                es_show_count(row[ES_GENERATION_NUMBER].number).text);
        es_print_histogram(row[ES_GENERATION_HISTOGRAM].histogram, text->out);
    }
}

void es_print_gc(const EsText *text)
{
    static const EsField longest[] = {
        {ES_PAUSE_MAX}, {ES_PAUSE_TOTAL}, {ES_PAUSE_COLLECTIONS}, {ES_PAUSE_GENERATION}, {0}};
    const EsTable *generations = es_text_table(text, &es_generations_schema);
    const EsTable *pauses = es_text_table(text, &es_pauses_schema);
    if (generations)
        print_generations(text, generations);
    if (pauses)
        es_print_by_line(text, pauses, "What set off the longest pauses", longest);
}
