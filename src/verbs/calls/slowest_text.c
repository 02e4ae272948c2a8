#include "base/units.h"
#include "export/text/listing.h"
#include "verbs/calls/slowest.h"

enum {
    SHOWN_AWAITS = 3,
};

static const EsColumn when = {"when", ES_COLUMN_NUMBER, "Began (UTC)", "The time of day.",
                              .sort_key = "began"};
static const EsColumn where = {"awaits", ES_COLUMN_TEXT, "Suspended at",
                               "The lines of the function at which it was suspended longest."};
const EsColumn *const es_slowest_columns[] = {&when, &where, NULL};

static char *label_start(const EsText *text, const EsCell *row, guint column, gconstpointer unused)
{
    guint64 ms = row[column].number / ES_MILLISECOND % (24 * 3600 * 1000);
    return g_strdup_printf("%02u:%02u:%02u.%03u", (guint)(ms / 3600000), (guint)(ms / 60000 % 60),
                           (guint)(ms / 1000 % 60), (guint)(ms % 1000));
}

static char *label_awaits(const EsText *text, const EsCell *row, guint column, gconstpointer awaits)
{
    const GPtrArray *own = g_hash_table_lookup((GHashTable *)awaits, row);
    GString *label = g_string_new(NULL);
    for (guint i = 0; i < MIN(own->len, SHOWN_AWAITS); i++) {
        const EsCell *await = own->pdata[i];
        guint64 line = await[ES_SLOW_AWAIT_LINE].number;
        g_string_append(label, i ? ", " : "");
        if (line)
            g_string_append_printf(label, "line %" G_GUINT64_FORMAT ": ", line);
        else
            g_string_append(label, "others: ");
        g_string_append(label, es_show_duration(await[ES_SLOW_AWAIT_TIME].number).text);
    }
    return g_string_free(g_string_append(label, own->len > SHOWN_AWAITS ? ", ..." : ""), FALSE);
}

static gboolean has_amount(const GPtrArray *rows, guint column)
{
    for (guint i = 0; i < rows->len; i++)
        if (((const EsCell *)rows->pdata[i])[column].number)
            return TRUE;
    return FALSE;
}

static gboolean has_text(const GPtrArray *rows, guint column)
{
    for (guint i = 0; i < rows->len; i++)
        if (*((const EsCell *)rows->pdata[i])[column].text)
            return TRUE;
    return FALSE;
}

static void print_calls(const EsText *text, const EsTable *table, const GPtrArray *rows,
                        GHashTable *awaits)
{
    EsField fields[ES_MAX_COLUMNS] = {
        {ES_SLOW_TOTAL},    {ES_SLOW_RUNNING}, {ES_SLOW_SUSPENDED},
        {ES_SLOW_GIL_WAIT}, {ES_SLOW_GC},      {ES_SLOW_START, &when, .label = label_start},
    };
    EsField *next = fields;
    while (next->column)
        next++;
    if (g_tree_nnodes(text->recording->processes) > 1)
        *next++ = (EsField){.about = &es_slowest_schema.columns[ES_PROCESS_COLUMN]};
    *next++ = (EsField){ES_SLOW_TID, .is_spare = TRUE};
    if (has_text(rows, ES_SLOW_LABEL))
        *next++ = (EsField){ES_SLOW_LABEL};
    if (has_text(rows, ES_SLOW_REMARK))
        *next++ = (EsField){ES_SLOW_REMARK};
    if (has_amount(rows, ES_SLOW_SUSPENDED))
        *next = (EsField){.about = &where, .label = label_awaits, .data = awaits};
    g_autofree char *function = es_label_function(text, rows->pdata[0], ES_SLOW_NAME, NULL);
    fputc('\n', text->out);
    es_text_line(text, "Slowest calls of %s", function);
    es_text_list(text, table, rows, fields);
}

/* The function with the slowest call comes first. */
static void print_functions(const EsText *text, const EsTable *table)
{
    g_autoptr(GHashTable) awaits = es_slowest_awaits(text->recording);
    g_autoptr(GPtrArray) rows = es_table_sorted(table, ES_SLOW_TOTAL);
    g_autoptr(GHashTable) by_function =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        g_autoptr(GBytes) key = g_bytes_new_static(&row[ES_SLOW_NAME], 3 * sizeof *row);
        GPtrArray *group = g_hash_table_lookup(by_function, key);
        if (!group) {
            g_ptr_array_add(groups, group = g_ptr_array_new());
            g_hash_table_insert(by_function, g_bytes_ref(key), group);
        }
        g_ptr_array_add(group, (gpointer)row);
    }
    guint shown = text->view->limit ? (guint)MIN(groups->len, text->view->limit) : groups->len;
    for (guint i = 0; i < shown; i++)
        print_calls(text, table, groups->pdata[i], awaits);
    if (shown < groups->len)
        fprintf(text->out, "\n(the slowest calls of %u more; -n 0 shows all)\n",
                groups->len - shown);
}

static void print_awaits(const EsText *text, const EsTable *table)
{
    static const EsField fields[] = {
        {ES_SLOW_AWAIT_TIME},
        {ES_SLOW_AWAIT_COUNT},
        {ES_SLOW_AWAIT_LINE},
        {ES_SLOW_START, &when, .label = label_start},
        {ES_SLOW_TID},
        {ES_SLOW_NAME, .label = es_label_function},
        {0},
    };
    g_autoptr(GPtrArray) rows = es_table_sorted(table, ES_SLOW_AWAIT_TIME);
    fprintf(text->out, "\n%s\n", es_slowest_awaits_schema.title);
    es_text_list(text, table, rows, fields);
}

void es_print_slowest(const EsText *text)
{
    const EsTable *calls = es_text_table(text, &es_slowest_schema);
    const EsTable *awaits = es_text_table(text, &es_slowest_awaits_schema);
    if (calls)
        print_functions(text, calls);
    else if (awaits)
        print_awaits(text, awaits);
}
