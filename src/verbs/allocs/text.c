#include <string.h>

#include "base/units.h"
#include "export/text/stacks.h"
#include "verbs/allocs/allocs.h"

static char *label_type(const EsText *text, const EsCell *row, guint column, gconstpointer unused)
{
    const char *module = row[ES_TYPE_MODULE].text;
    if (!*module || strcmp(module, "builtins") == 0)
        return g_strdup(row[ES_TYPE_NAME].text);
    return g_strconcat(module, ".", row[ES_TYPE_NAME].text, NULL);
}

/* In each of these tables the bytes follow the count. */
static void print_table(const EsText *text, const EsSchema *schema, EsField key)
{
    const EsTable *table = es_text_table(text, schema);
    if (!table)
        return;
    guint count = es_column_named(schema, "count"), bytes = count + 1;
    guint order = es_column_has_key(&schema->columns[bytes], text->view->sort) ? bytes : count;
    g_autoptr(GPtrArray) rows = es_table_sorted(table, order);
    while (rows->len > 1 && !((const EsCell *)rows->pdata[rows->len - 1])[order].number)
        g_ptr_array_set_size(rows, (int)rows->len - 1); /* all its objects have been freed */
    es_text_headline(text, table);
    es_text_list(
        text, table, rows,
        (EsField[]){key, {count}, {bytes}, ES_FIELD_SHARE(order), ES_FIELD_BAR(order), {0}});
}

/* A total of 0 would be wrong where types cannot be counted. The note then says why. */
static void print_types(const EsText *text, const EsSchema *schema)
{
    if (es_table_size(es_recording_table(text->recording, schema)) ||
        !es_recording_note(text->recording))
        print_table(text, schema, (EsField){ES_TYPE_NAME, .label = label_type});
}

static char *label_clock(const EsText *text, const EsCell *row, guint column, gconstpointer unused)
{
    g_autoptr(GDateTime) time =
        g_date_time_new_from_unix_utc((gint64)(row[column].number / ES_SECOND));
    return row[column].number ? g_date_time_format(time, "%F %T UTC") : g_strdup("-");
}

const EsColumn es_command_column = {"command", ES_COLUMN_TEXT, "Command"};

static char *label_command(const EsText *text, const EsCell *row, guint column,
                           gconstpointer unused)
{
    const EsProcessInfo *process = g_tree_lookup(text->recording->processes, &row[column].number);
    return g_strdup(process ? process->command : "");
}

static void print_peaks(const EsText *text)
{
    const EsTable *peaks = es_text_table(text, &es_peaks_schema);
    if (!peaks || !es_table_size(peaks))
        return;
    EsField fields[] = {{ES_PEAK_HELD},
                        {ES_PEAK_RESIDENT},
                        {ES_PEAK_TIME},
                        {ES_PEAK_UNIX_TIME, .is_spare = TRUE, .label = label_clock},
                        {ES_PROCESS_COLUMN, &es_peaks_schema.columns[ES_PROCESS_COLUMN]},
                        {ES_PROCESS_COLUMN, &es_command_column, .label = label_command},
                        {0}};
    g_autoptr(GPtrArray) rows = es_table_sorted(peaks, ES_PEAK_HELD);
    fprintf(text->out, "\n%s\n", es_peaks_schema.title);
    es_text_list(text, peaks, rows, fields);
}

static void print_peak_sites(const EsText *text, const EsTable *sites)
{
    static const EsField fields[] = {{ES_SITE_PEAK_BYTES},
                                     ES_FIELD_SHARE(ES_SITE_PEAK_BYTES),
                                     {ES_SITE_PEAK_COUNT},
                                     {ES_SITE_PEAK_SAMPLES},
                                     {0}};
    gboolean has_several = g_tree_nnodes(text->recording->processes) > 1;
    es_print_by_line(text, sites,
                     has_several
                         ? "What the processes held, each at its own peak (estimated from samples)"
                         : "What was held at the peak (estimated from samples)",
                     fields);
}

/* The page draws these, so text has them only on request. */
static void print_levels(const EsText *text)
{
    const EsTable *levels = text->view->table ? es_text_table(text, &es_levels_schema) : NULL;
    if (!levels)
        return;
    g_autoptr(GPtrArray) rows = es_table_sorted_by_key(levels);
    fprintf(text->out, "\n%s\n", es_levels_schema.title);
    es_text_list(text, levels, rows,
                 (EsField[]){{ES_PROCESS_COLUMN, &es_levels_schema.columns[ES_PROCESS_COLUMN]},
                             {ES_LEVEL_TIME},
                             {ES_LEVEL_HELD},
                             {ES_LEVEL_RESIDENT},
                             {0}});
}

void es_print_allocs(const EsText *text)
{
    static const EsField held[] = {{ES_SITE_LIVE_BYTES},
                                   ES_FIELD_SHARE(ES_SITE_LIVE_BYTES),
                                   {ES_SITE_LIVE_COUNT},
                                   {ES_SITE_LIVE_SAMPLES},
                                   {0}};
    static const EsField allocated[] = {
        {ES_SITE_BYTES}, ES_FIELD_SHARE(ES_SITE_BYTES), {ES_SITE_COUNT}, {ES_SITE_SAMPLES}, {0}};
    const EsTable *sites = es_text_table(text, &es_sites_schema);
    print_peaks(text);
    print_levels(text);
    if (sites)
        print_peak_sites(text, sites);
    if (json_object_get(text->recording->settings, "live") || text->view->table)
        print_types(text, &es_live_schema);
    if (sites) {
        es_print_by_line(
            text, sites,
            "Where the memory that is still held was allocated (estimated from samples)", held);
        es_print_by_line(text, sites, es_sites_schema.title, allocated);
    }
    print_types(text, &es_types_schema);
    print_table(text, &es_sizes_schema, (EsField){ES_SIZE_MAX_BYTES});
}
