#include "base/units.h"
#include "export/grid.h"
#include "export/text.h"

/* Prints the opcodes or the pairs: `names` columns of names, then the count. */
static void print_histogram(const EsTable *table, const char *what, const char *headings,
                            guint names, const EsOptions *options, FILE *out)
{
    guint column = es_table_schema(table)->rank;
    guint64 total = es_table_total(table, column);
    fprintf(out, "\n%s %s\n", es_show_count(total).text, what);
    if (!total)
        return;
    g_autoptr(GPtrArray) rows = es_table_sorted(table, column);
    g_autoptr(EsGrid) grid = es_grid_new(headings);
    guint shown = es_grid_take(grid, rows->len, es_options_number(options, "limit"));
    const EsCell *top = rows->pdata[0];
    for (guint i = 0; i < shown; i++) {
        const EsCell *row = rows->pdata[i];
        for (guint name = 1; name <= names; name++)
            es_grid_add(grid, row[name].text);
        es_grid_add(grid, es_show_count(row[column].number).text);
        es_grid_add(grid, es_show_share(row[column].number, total).text);
        es_grid_add_bar(grid, row[column].number, top[column].number);
    }
    es_grid_print(grid, out);
}

void es_print_opcodes(const EsRecording *recording, const EsOptions *options, FILE *out)
{
    print_histogram(es_recording_table(recording, &es_opcodes_schema), "opcodes executed",
                    "OPCODE|>COUNT|>SHARE|", 1, options, out);
    if (es_options_given(options, "pairs"))
        print_histogram(es_recording_table(recording, &es_pairs_schema), "pairs",
                        "FIRST|SECOND|>COUNT|>SHARE|", 2, options, out);
}
