#include "base/units.h"
#include "export/text.h"
#include "export/text_histogram.h"
#include "export/text_stacks.h"

static guint64 youth(const EsCell *row, guint unused)
{
    return ~row[ES_GENERATION_NUMBER].number;
}

static void add_pause(EsGrid *grid, const EsCell *row, guint64 total)
{
    es_grid_add(grid, es_show_duration(row[ES_PAUSE_MAX].number).text);
    es_grid_add(grid, es_show_duration(row[ES_PAUSE_TOTAL].number).text);
    es_grid_add(grid, es_show_count(row[ES_PAUSE_COLLECTIONS].number).text);
    es_grid_add(grid, es_show_count(row[ES_PAUSE_GENERATION].number).text);
}

void es_print_gc(const EsRecording *recording, const EsOptions *options, FILE *out)
{
    static const EsStackListing longest = {"What set off the longest pauses",
                                           ">MAX|>TOTAL|>COLLECTIONS|>GENERATION", ES_PAUSE_MAX,
                                           add_pause};
    const EsTable *table = es_recording_table(recording, &es_generations_schema);
    fprintf(out, "\n%s collections, %s paused\n",
            es_show_count(es_table_total(table, ES_GENERATION_COLLECTIONS)).text,
            es_show_duration(es_table_total(table, ES_GENERATION_TOTAL)).text);
    g_autoptr(GPtrArray) rows = es_table_sorted_by(table, youth, 0);
    g_autoptr(EsGrid) grid =
        es_grid_new(">GENERATION|>COLLECTIONS|>COLLECTED|>TOTAL|>P50|>P99|>MAX");
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        es_grid_add(grid, es_show_count(row[ES_GENERATION_NUMBER].number).text);
        es_grid_add(grid, es_show_count(row[ES_GENERATION_COLLECTIONS].number).text);
        es_grid_add(grid, es_show_count(row[ES_GENERATION_COLLECTED].number).text);
        es_grid_add(grid, es_show_duration(row[ES_GENERATION_TOTAL].number).text);
        es_grid_add(grid,
                    es_show_duration(es_row_percentile(row, ES_GENERATION_HISTOGRAM, 50)).text);
        es_grid_add(grid,
                    es_show_duration(es_row_percentile(row, ES_GENERATION_HISTOGRAM, 99)).text);
        es_grid_add(grid, es_show_duration(row[ES_GENERATION_MAX].number).text);
    }
    if (rows->len)
        es_grid_print(grid, out);
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        fprintf(out, "\nPauses of generation %s\n",
                es_show_count(row[ES_GENERATION_NUMBER].number).text);
        es_print_histogram(row[ES_GENERATION_HISTOGRAM].histogram, out);
    }
    es_print_by_line(es_recording_table(recording, &es_pauses_schema), &longest,
                     es_options_number(options, "limit"), out);
}
