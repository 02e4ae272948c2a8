#include "export/coverage.h"

static guint64 no_score(const EsCell *row, guint unused)
{
    return 0;
}

GPtrArray *es_rows_by_key(const EsTable *table)
{
    return es_table_sorted_by(table, no_score, 0);
}

EsCoverage es_coverage_of(const EsRecording *recording)
{
    EsCoverage coverage = {
        es_table_of_all_processes(es_recording_table(recording, &es_lines_schema))};
    coverage.rows = es_rows_by_key(coverage.table);
    coverage.files = g_array_new(FALSE, FALSE, sizeof(EsCoveredFile));
    const EsCell *const *rows = (const EsCell *const *)coverage.rows->pdata;
    for (guint i = 0; i < coverage.rows->len;) {
        EsCoveredFile file = {rows[i][ES_LINE_FILE].text, rows + i};
        for (; i < coverage.rows->len && rows[i][ES_LINE_FILE].text == file.path; i++) {
            file.lines++;
            file.hit += rows[i][ES_LINE_COUNT].number != 0;
        }
        g_array_append_val(coverage.files, file);
    }
    return coverage;
}

void es_coverage_clear(EsCoverage *coverage)
{
    g_array_unref(coverage->files);
    g_ptr_array_unref(coverage->rows);
    es_table_free(coverage->table);
}
