#include <string.h>

#include "base/units.h"
#include "export/text/listing.h"
#include "verbs/lines/coverage.h"

enum {
    CONTEXT_LINES = 3,
};

/* `twinned` is the set of the paths that have several versions. */
static char *label_line(const EsText *text, const EsCell *row, guint column, gconstpointer twinned)
{
    const char *path = row[ES_LINE_FILE].text;
    g_autofree char *version = g_hash_table_contains((GHashTable *)twinned, path)
                                   ? g_strdup_printf(" (version %s)", row[ES_LINE_VERSION].text)
                                   : g_strdup("");
    return g_strdup_printf("%s:%" G_GUINT64_FORMAT "%s", es_short_path(text->paths, path),
                           row[ES_LINE_NUMBER].number, version);
}

static void print_hottest(const EsText *text, const EsCoverage *coverage)
{
    g_autoptr(GHashTable) twinned = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < coverage->files->len; i++)
        if (g_array_index(coverage->files, EsCoveredFile, i).has_twins)
            g_hash_table_add(twinned,
                             (char *)g_array_index(coverage->files, EsCoveredFile, i).path);
    g_autoptr(GPtrArray) rows = es_table_sorted(coverage->table, ES_LINE_COUNT);
    while (rows->len && !((const EsCell *)rows->pdata[rows->len - 1])[ES_LINE_COUNT].number)
        g_ptr_array_set_size(rows, (int)rows->len - 1);
    es_text_headline(text, coverage->table);
    es_text_list(
        text, coverage->table, rows,
        (EsField[]){{ES_LINE_COUNT},
                    ES_FIELD_SHARE(ES_LINE_COUNT),
                    {ES_LINE_FILE, &es_derived[ES_DERIVED_LINE], .label = label_line, twinned},
                    {0}});
}

static void print_line(const EsText *text, guint number, const char *line, const EsCell *counted)
{
    g_autoptr(GString) spaced = g_string_new(line);
    g_string_replace(spaced, "\t", "    ", 0);
    guint64 count = counted ? counted[ES_LINE_COUNT].number : 0;
    es_text_line(text, "%13s %5u%s%s",
                 count     ? es_show_count(count).text
                 : counted ? "missed"
                           : "",
                 number, *line ? "  " : "", spaced->str);
}

/* With -f, only the lines near code are shown. */
static void annotate(const EsText *text, const EsCoveredFile *file)
{
    gboolean whole = !json_object_get(text->recording->settings, "function"), skipping = FALSE;
    for (guint number = 1, next = 0; number <= file->text->len; number++) {
        while (next < file->lines && file->rows[next][ES_LINE_NUMBER].number < number)
            next++;
        guint64 ahead =
            next < file->lines ? file->rows[next][ES_LINE_NUMBER].number - number : G_MAXUINT64;
        gboolean shown =
            whole || ahead <= CONTEXT_LINES ||
            (next && number - file->rows[next - 1][ES_LINE_NUMBER].number < CONTEXT_LINES);
        if (shown)
            print_line(text, number, file->text->pdata[number - 1],
                       ahead ? NULL : file->rows[next]);
        else if (!skipping)
            fprintf(text->out, "%19s\n", "...");
        skipping = !shown;
    }
}

static void print_file(const EsText *text, const EsCoveredFile *file)
{
    fputc('\n', text->out);
    es_text_line(text, "%s%s%s: %u of %u %s ran (%s)", file->path,
                 file->has_twins ? ", version " : "", file->has_twins ? file->version : "",
                 file->hit, file->lines, file->lines == 1 ? "line" : "lines",
                 es_show_share(file->hit, file->lines).text);
    if (file->text)
        annotate(text, file);
    else
        fprintf(text->out, "No source: %s.\n", file->problem);
}

void es_print_lines(const EsText *text)
{
    g_auto(EsCoverage) coverage = es_coverage_of(text->recording);
    if (es_text_table(text, &es_lines_schema))
        print_hottest(text, &coverage);
    for (guint i = 0; es_text_table(text, &es_source_lines_schema) && i < coverage.files->len;
         i++) {
        const EsCoveredFile *file = &g_array_index(coverage.files, EsCoveredFile, i);
        if (file->text || (file->problem && strcmp(file->version, ES_VERSION_NO_FILE) != 0))
            print_file(text, file);
    }
}
