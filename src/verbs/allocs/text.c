#include <string.h>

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

void es_print_allocs(const EsText *text)
{
    static const EsField held[] = {{ES_SITE_LIVE_BYTES},
                                   ES_FIELD_SHARE(ES_SITE_LIVE_BYTES),
                                   {ES_SITE_LIVE_COUNT},
                                   {ES_SITE_LIVE_SAMPLES},
                                   {0}};
    static const EsField allocated[] = {
        {ES_SITE_BYTES}, ES_FIELD_SHARE(ES_SITE_BYTES), {ES_SITE_COUNT}, {ES_SITE_SAMPLES}, {0}};
    if (json_object_get(text->recording->settings, "live") || text->view->table)
        print_types(text, &es_live_schema);
    const EsTable *sites = es_text_table(text, &es_sites_schema);
    if (sites) {
        es_print_by_line(
            text, sites,
            "Where the memory that is still held was allocated (estimated from samples)", held);
        es_print_by_line(text, sites, es_sites_schema.title, allocated);
    }
    print_types(text, &es_types_schema);
    print_table(text, &es_sizes_schema, (EsField){ES_SIZE_MAX_BYTES});
}
