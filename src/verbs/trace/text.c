/* A saved trace, as a table. The text that `trace` itself streams is in export/streams/text.c. */
#include <string.h>

#include "base/units.h"
#include "export/text/listing.h"
#include "verbs/trace/trace.h"

enum {
    DEEPEST_INDENT = 40,
};

/* Of calls that share a start, the outer ones go first. */
static int compare_starts(gconstpointer a, gconstpointer b)
{
    const EsCell *first = *(const EsCell *const *)a, *second = *(const EsCell *const *)b;
    guint column = first[ES_TRACE_START].number != second[ES_TRACE_START].number ? ES_TRACE_START
                                                                                 : ES_TRACE_DEPTH;
    return (first[column].number > second[column].number) -
           (first[column].number < second[column].number);
}

static char *label_start(const EsText *text, const EsCell *row, guint column, gconstpointer unused)
{
    guint64 start = row[column].number;
    return g_strdup_printf("%.6f",
                           (double)(start - MIN(start, text->recording->start_unix_ns)) / 1e9);
}

static char *label_duration(const EsText *text, const EsCell *row, guint column,
                            gconstpointer unused)
{
    guint64 duration = row[column].number / MAX(row[ES_TRACE_COUNT].number, 1);
    return g_strdup(duration ? es_show_duration(duration).text : "");
}

static char *label_call(const EsText *text, const EsCell *row, guint column, gconstpointer indented)
{
    g_autoptr(GString) label = g_string_new(NULL);
    const char *kind = row[ES_TRACE_KIND].text, *name = row[ES_TRACE_NAME].text;
    const char *module = row[ES_TRACE_MODULE].text;
    guint64 line = row[ES_TRACE_LINE].number;
    int indent = indented ? 2 * (int)MIN(row[ES_TRACE_DEPTH].number, DEEPEST_INDENT) : 0;
    if (strcmp(kind, "line") == 0)
        g_string_printf(label, "line %" G_GUINT64_FORMAT, line);
    else if (strcmp(kind, "exception") == 0)
        g_string_printf(label, "!! %s at line %" G_GUINT64_FORMAT, name, line);
    else if (strcmp(kind, "c") == 0)
        g_string_printf(label, "%s%s%s", module, *module ? "." : "", name);
    else
        g_string_printf(label, "%s (%s:%" G_GUINT64_FORMAT ")", name,
                        es_short_path(text->paths, row[ES_TRACE_FILE].text), line);
    if (*row[ES_TRACE_REMARK].text)
        g_string_append_printf(label, " [%s]", row[ES_TRACE_REMARK].text);
    if (*row[ES_TRACE_TASK].text)
        g_string_append_printf(label, " [in %s]", row[ES_TRACE_TASK].text);
    if (*row[ES_TRACE_LABEL].text)
        g_string_append_printf(label, " [label %s]", row[ES_TRACE_LABEL].text);
    return g_strdup_printf("%*s%s", indent, "", label->str);
}

void es_print_trace(const EsText *text)
{
    const EsTable *table = es_text_table(text, &es_trace_calls_schema);
    const char *key = text->view->sort;
    gboolean by_start =
        !key || es_column_has_key(&es_trace_calls_schema.columns[ES_TRACE_START], key);
    g_autoptr(GPtrArray) rows = es_table_sorted(table, ES_TRACE_DURATION);
    if (by_start)
        g_ptr_array_sort(rows, compare_starts);
    fputs(rows->len ? "\n" : "\nNo call was traced.\n", text->out);
    es_text_list(text, table, rows,
                 (EsField[]){{ES_TRACE_START, .label = label_start},
                             {ES_TRACE_DURATION, .label = label_duration},
                             {ES_TRACE_TID},
                             {ES_TRACE_THREAD},
                             {ES_TRACE_NAME, .label = label_call, GINT_TO_POINTER(by_start)},
                             {0}});
}
