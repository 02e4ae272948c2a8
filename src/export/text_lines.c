#include "base/text.h"
#include "base/units.h"
#include "export/coverage.h"
#include "export/grid.h"
#include "export/text.h"

static void print_hottest(const EsTable *table, guint64 limit, FILE *out)
{
    guint64 total = es_table_total(table, ES_LINE_COUNT);
    fprintf(out, "\n%s lines executed\n", es_show_count(total).text);
    g_autoptr(GPtrArray) rows = es_table_sorted(table, ES_LINE_COUNT);
    guint ran = 0;
    while (ran < rows->len && ((const EsCell *)rows->pdata[ran])[ES_LINE_COUNT].number)
        ran++;
    g_autoptr(EsGrid) grid = es_grid_new(">COUNT|>SHARE|LINE");
    for (guint i = 0, shown = es_grid_take(grid, ran, limit); i < shown; i++) {
        const EsCell *row = rows->pdata[i];
        es_grid_add(grid, es_show_count(row[ES_LINE_COUNT].number).text);
        es_grid_add(grid, es_show_share(row[ES_LINE_COUNT].number, total).text);
        es_grid_addf(grid, "%s:%" G_GUINT64_FORMAT, row[ES_LINE_FILE].text,
                     row[ES_LINE_NUMBER].number);
    }
    if (ran)
        es_grid_print(grid, out);
}

static void print_source_line(const EsCell *line, const EsCell *counted, FILE *out)
{
    g_autoptr(GString) spaced = g_string_new(line[ES_SOURCE_TEXT].text);
    g_string_replace(spaced, "\t", "    ", 0);
    g_autofree char *text = es_text_printable(spaced->str);
    guint64 count = counted ? counted[ES_LINE_COUNT].number : 0;
    fprintf(out, "%13s %5" G_GUINT64_FORMAT "%s%s\n",
            count     ? es_show_count(count).text
            : counted ? "missed"
                      : "",
            line[ES_SOURCE_LINE].number, *text ? "  " : "", text);
}

/* `source` is the file's own rows, in order. Unless `whole`, only those near code are shown. */
static void annotate(const EsCoveredFile *file, const EsCell *const *source, guint length,
                     gboolean whole, FILE *out)
{
    g_autofree char *path = es_text_printable(file->path);
    fprintf(out, "\n%s: %u of %u lines ran (%s)\n", path, file->hit, file->lines,
            es_show_share(file->hit, file->lines).text);
    const guint64 context = 3;
    guint next = 0;
    gboolean skipping = FALSE;
    for (guint i = 0; i < length; i++) {
        guint64 number = source[i][ES_SOURCE_LINE].number;
        while (next < file->lines && file->rows[next][ES_LINE_NUMBER].number < number)
            next++;
        guint64 ahead =
            next < file->lines ? file->rows[next][ES_LINE_NUMBER].number - number : G_MAXUINT64;
        gboolean shown = whole || ahead <= context ||
                         (next && number - file->rows[next - 1][ES_LINE_NUMBER].number < context);
        if (shown)
            print_source_line(source[i], ahead ? NULL : file->rows[next], out);
        else if (!skipping)
            fprintf(out, "%19s\n", "...");
        skipping = !shown;
    }
}

void es_print_lines(const EsRecording *recording, const EsOptions *options, FILE *out)
{
    g_auto(EsCoverage) coverage = es_coverage_of(recording);
    print_hottest(coverage.table, es_options_number(options, "limit"), out);
    g_autoptr(GPtrArray) sorted = es_rows_by_key(es_recording_table(recording, &es_source_schema));
    const EsCell *const *source = (const EsCell *const *)sorted->pdata;
    gboolean whole = !json_object_get(recording->settings, "function");
    for (guint f = 0, at = 0; f < coverage.files->len; f++) {
        const EsCoveredFile *file = &g_array_index(coverage.files, EsCoveredFile, f);
        while (at < sorted->len && g_strcmp0(source[at][ES_SOURCE_FILE].text, file->path) < 0)
            at++;
        guint first = at;
        while (at < sorted->len && source[at][ES_SOURCE_FILE].text == file->path)
            at++;
        if (at > first)
            annotate(file, source + first, at - first, whole, out);
    }
}
