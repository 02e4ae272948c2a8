/* The text of the table of sites: by function or line, the instructions that specialise badly, and
 * a disassembly. */
#include <string.h>

#include "base/units.h"
#include "export/text/listing.h"
#include "recording/narrow.h"
#include "recording/weight.h"
#include "verbs/opcodes/groups.h"

static const char *without_indent(const char *line)
{
    return line ? line + strspn(line, " \t") : "";
}

static char *label_source(const EsText *text, const EsCell *row, guint column, gconstpointer source)
{
    return g_strdup(without_indent(es_source_of_site((GHashTable *)source, row)));
}

static const EsColumn code_column = {"source", ES_COLUMN_TEXT, "Source", .traits = ES_COLUMN_MINOR};
const EsColumn *const es_sites_columns[] = {&code_column, NULL};

static void print_groups(const EsText *text, const EsTable *sites, GHashTable *source)
{
    gboolean by_line = ((const EsOpcodesConfig *)text->view->config)->lines;
    g_autoptr(EsTable) groups = es_sites_grouped(sites, by_line ? ES_BY_LINE : ES_BY_FUNCTION);
    g_autoptr(GPtrArray) rows = es_table_sorted(groups, ES_INSTRUCTION_COUNT);
    EsField fields[] = {{ES_INSTRUCTION_COUNT},
                        ES_FIELD_SHARE(ES_INSTRUCTION_COUNT),
                        {ES_INSTRUCTION_MISSES},
                        {ES_INSTRUCTION_GENERAL},
                        {ES_INSTRUCTION_FUNCTION, by_line ? &es_derived[ES_DERIVED_LINE] : NULL,
                         .label = es_label_function},
                        {0},
                        {0}};
    if (by_line)
        fields[G_N_ELEMENTS(fields) - 2] =
            (EsField){ES_INSTRUCTION_LINE, &code_column, .label = label_source, .data = source};
    fputc('\n', text->out);
    es_text_list(text, groups, rows, fields);
}

/* A sum of the row, marked if it is an estimate. */
static EsShown show(const EsText *text, const EsCell *row, guint column)
{
    const EsColumn *about = &es_instructions_schema.columns[column];
    gboolean is_estimate = es_is_estimate(text->recording, about, row[column].number, 0);
    *text->has_estimates |= is_estimate;
    return es_show_figure(about, row[column].number, is_estimate);
}

static void print_troubled(const EsText *text, guint rank, const EsCell *row, GHashTable *source)
{
    g_autofree char *where = es_label_function(text, row, ES_INSTRUCTION_FUNCTION, NULL);
    guint64 count = row[ES_INSTRUCTION_COUNT].number;
    guint64 slow = row[ES_INSTRUCTION_MISSES].number + row[ES_INSTRUCTION_GENERAL].number;
    fputc('\n', text->out);
    es_text_line(text, "%2u. %s %s in %s", rank, row[ES_INSTRUCTION_FAMILY].text,
                 row[ES_INSTRUCTION_ARGUMENT].text, where);
    if (es_source_of_site(source, row))
        es_text_line(text, "        %s", without_indent(es_source_of_site(source, row)));
    es_text_line(
        text, "    %s slow: of %s executions, %s missed and %s were not specialised.",
        es_show_share(MIN(slow, count), count).text, show(text, row, ES_INSTRUCTION_COUNT).text,
        show(text, row, ES_INSTRUCTION_MISSES).text, show(text, row, ES_INSTRUCTION_GENERAL).text);
    es_text_paragraph(text, "   ", es_site_advice(row));
}

static void print_trouble(const EsText *text, const EsTable *sites, GHashTable *source)
{
    g_autoptr(EsTable) instructions = es_sites_grouped(sites, ES_BY_INSTRUCTION);
    g_autoptr(GPtrArray) rows = es_sites_in_trouble(instructions);
    es_text_sort(
        text, instructions, rows,
        (EsField[]){
            {ES_INSTRUCTION_COUNT}, {ES_INSTRUCTION_MISSES}, {ES_INSTRUCTION_GENERAL}, {0}});
    guint64 limit = text->view->limit;
    guint shown = limit && limit < rows->len ? (guint)limit : rows->len;
    fputs(rows->len ? "\nThe instructions that miss or do not specialise:\n"
                    : "\nNo instruction misses often, or fails to specialise.\n",
          text->out);
    for (guint i = 0; i < shown; i++)
        print_troubled(text, i + 1, rows->pdata[i], source);
    if (shown < rows->len)
        fprintf(text->out, "\n(%s more; -n 0 shows all)\n", es_show_count(rows->len - shown).text);
}

/* Disassembly */

static int compare_functions(const EsCell *one, const EsCell *other)
{
    static const guint texts[] = {ES_INSTRUCTION_FILE, ES_INSTRUCTION_VERSION};
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        if (one[texts[i]].text != other[texts[i]].text)
            return strcmp(one[texts[i]].text, other[texts[i]].text);
    if (one[ES_INSTRUCTION_FIRST_LINE].number != other[ES_INSTRUCTION_FIRST_LINE].number)
        return one[ES_INSTRUCTION_FIRST_LINE].number < other[ES_INSTRUCTION_FIRST_LINE].number ? -1
                                                                                               : 1;
    return strcmp(one[ES_INSTRUCTION_FUNCTION].text, other[ES_INSTRUCTION_FUNCTION].text);
}

static int compare_places(gconstpointer first, gconstpointer second)
{
    const EsCell *one = *(const EsCell *const *)first, *other = *(const EsCell *const *)second;
    guint64 offset = one[ES_INSTRUCTION_OFFSET].number;
    guint64 other_offset = other[ES_INSTRUCTION_OFFSET].number;
    int order = compare_functions(one, other);
    return order ? order : (offset > other_offset) - (offset < other_offset);
}

/* The index of the function's first row, among rows in that order. */
static guint first_row_of(const GPtrArray *rows, const EsCell *function)
{
    guint low = 0;
    for (guint high = rows->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (compare_functions(rows->pdata[middle], function) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#define INSTRUCTION_FORMAT "%15s %13s %6s  %s %s"

/* `before` is the row above it in the same function, or NULL. */
static void print_instruction(const EsText *text, const EsCell *row, const EsCell *before,
                              GHashTable *source)
{
    guint64 line = row[ES_INSTRUCTION_LINE].number, offset = row[ES_INSTRUCTION_OFFSET].number;
    const char *code = without_indent(es_source_of_site(source, row));
    if (line && (!before || before[ES_INSTRUCTION_LINE].number != line))
        es_text_line(text, "line %" G_GUINT64_FORMAT "%s%s", line, *code ? ": " : "", code);
    g_autofree char *place = before && before[ES_INSTRUCTION_OFFSET].number == offset
                                 ? g_strdup("")
                                 : g_strdup_printf("%" G_GUINT64_FORMAT, offset);
    es_text_line(text, INSTRUCTION_FORMAT, show(text, row, ES_INSTRUCTION_COUNT).text,
                 row[ES_INSTRUCTION_MISSES].number ? show(text, row, ES_INSTRUCTION_MISSES).text
                                                   : "",
                 place, row[ES_INSTRUCTION_OPCODE].text, row[ES_INSTRUCTION_ARGUMENT].text);
}

/* Only the functions that ran most are shown, as many as --limit allows. */
static void print_disassembly(const EsText *text, const EsTable *sites, GHashTable *source)
{
    g_autoptr(EsTable) merged = es_table_of_all_processes(sites);
    g_autoptr(EsTable) functions = es_sites_grouped(merged, ES_BY_FUNCTION);
    g_autoptr(GPtrArray) ranked = es_table_sorted(functions, ES_INSTRUCTION_COUNT);
    g_autoptr(GPtrArray) rows = es_table_sorted(merged, ES_INSTRUCTION_COUNT);
    g_ptr_array_sort(rows, compare_places); /* it is stable, so an offset's busiest form leads */
    for (guint i = 0; i < ranked->len && (!text->view->limit || i < text->view->limit); i++) {
        const EsCell *function = ranked->pdata[i], *before = NULL;
        g_autofree char *name = es_label_function(text, function, ES_INSTRUCTION_FUNCTION, NULL);
        fputc('\n', text->out);
        es_text_line(text, "The instructions of %s that ran:", name);
        es_text_line(text, INSTRUCTION_FORMAT, "count", "misses", "offset", "opcode", "argument");
        for (guint at = first_row_of(rows, function);
             at < rows->len && compare_functions(rows->pdata[at], function) == 0; at++) {
            print_instruction(text, rows->pdata[at], before, source);
            before = rows->pdata[at];
        }
    }
}

void es_print_sites(const EsText *text, const EsTable *sites)
{
    json_t *settings = text->recording->settings;
    g_autoptr(GHashTable) source = es_index_source(text->recording);
    print_groups(text, sites, source);
    if (!((const EsOpcodesConfig *)text->view->config)->sites &&
        !json_is_true(json_object_get(settings, "sites")))
        return;
    print_trouble(text, sites, source);
    if (json_object_get(settings, "function") || json_object_get(settings, ES_SETTING_NARROWED))
        print_disassembly(text, sites, source);
}
