#include "verbs/lines/coverage.h"

#include <string.h>

gboolean es_coverage_fits(const EsCoveredFile *file, const GPtrArray *text)
{
    for (guint i = 0; i < file->lines; i++) {
        guint64 number = file->rows[i][ES_LINE_NUMBER].number;
        const char *line = number - 1 < text->len ? text->pdata[number - 1] : "";
        /* A module with no statement has code on its first line all the same. */
        if (number != 1 && !line[strspn(line, " \t")])
            return FALSE;
    }
    return TRUE;
}

static int compare_to_file(const EsCell *row, const EsCoveredFile *file)
{
    int order = strcmp(row[ES_SOURCE_FILE].text, file->path);
    return order ? order : strcmp(row[ES_SOURCE_VERSION].text, file->version);
}

/* `text_rows` is sorted by key, as the files are, so `*at` only moves on from file to file. */
static void take_text(EsCoveredFile *file, const GPtrArray *text_rows, guint *at)
{
    g_autoptr(GPtrArray) text = g_ptr_array_new();
    for (; *at < text_rows->len && compare_to_file(text_rows->pdata[*at], file) <= 0; ++*at) {
        const EsCell *row = text_rows->pdata[*at];
        if (compare_to_file(row, file) < 0)
            continue;
        /* A merge of recordings without versions has a line twice if its text changed. */
        if (row[ES_SOURCE_LINE].number != text->len + 1)
            file->problem = "the file has changed between the recordings that were merged";
        g_ptr_array_add(text, (char *)row[ES_SOURCE_TEXT].text);
    }
    if (text->len && !file->problem && !es_coverage_fits(file, text))
        file->problem = "the file has changed, or the code was not compiled from it";
    if (text->len && !file->problem)
        file->text = g_steal_pointer(&text);
}

static void file_clear(gpointer file)
{
    g_clear_pointer(&((EsCoveredFile *)file)->text, g_ptr_array_unref);
}

EsCoverage es_coverage_of(const EsRecording *recording)
{
    EsCoverage coverage = {
        es_table_of_all_processes(es_recording_table(recording, &es_lines_schema))};
    coverage.rows = es_table_sorted_by_key(coverage.table);
    coverage.files = g_array_new(FALSE, FALSE, sizeof(EsCoveredFile));
    g_array_set_clear_func(coverage.files, file_clear);
    g_autoptr(GPtrArray) text_rows =
        es_table_sorted_by_key(es_recording_table(recording, &es_source_lines_schema));
    const EsCell *const *rows = (const EsCell *const *)coverage.rows->pdata;
    for (guint i = 0, count = coverage.rows->len, at = 0; i < count;) {
        EsCoveredFile file = {rows[i][ES_LINE_FILE].text, rows[i][ES_LINE_VERSION].text, rows + i};
        file.has_twins = i && rows[i - 1][ES_LINE_FILE].text == file.path;
        for (; i < count && rows[i][ES_LINE_FILE].text == file.path &&
               rows[i][ES_LINE_VERSION].text == file.version;
             i++) {
            file.lines++;
            file.hit += rows[i][ES_LINE_COUNT].number != 0;
        }
        file.has_twins |= i < count && rows[i][ES_LINE_FILE].text == file.path;
        file.problem = es_source_text_problem(file.version);
        take_text(&file, text_rows, &at);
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

void es_coverage_describe(const EsRecording *recording, json_t *guide)
{
    json_t *files = json_array();
    g_auto(EsCoverage) coverage = es_coverage_of(recording);
    for (guint i = 0; i < coverage.files->len; i++) {
        const EsCoveredFile *file = &g_array_index(coverage.files, EsCoveredFile, i);
        json_array_append_new(files, json_pack("{ss ss sb sb ss*}", "file", file->path, "version",
                                               file->version, "twinned", file->has_twins, "shown",
                                               file->text != NULL, "problem", file->problem));
    }
    json_object_set_new(guide, "files", files);
}
