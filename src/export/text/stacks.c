#include "export/text/stacks.h"

#include "base/pool.h"

enum {
    CALLERS_SHOWN = 4,
};

/* For the stacks that end at one line: the heaviest of them, and the set of their thread ids. */
typedef struct {
    const EsCell *heaviest;
    GHashTable *threads;
} Origin;

static void origin_free(gpointer origin)
{
    g_hash_table_unref(((Origin *)origin)->threads);
    g_free(origin);
}

static char *label_line(const EsText *text, const EsCell *row, guint column, gconstpointer unused)
{
    const EsFrame *frame = row[column].stack->frames[0];
    return es_text_location(text, frame->name, frame->file, frame->line);
}

static char *label_callers(const EsText *text, const EsCell *row, guint column,
                           gconstpointer origins)
{
    const Origin *origin = g_hash_table_lookup((GHashTable *)origins, row);
    const EsStack *stack = origin->heaviest[column].stack;
    GString *label = g_string_new(NULL);
    for (guint shown = 1; shown < stack->depth && shown <= CALLERS_SHOWN; shown++) {
        const EsFrame *frame = stack->frames[stack->depth - 1 - shown];
        g_string_append_printf(label, "%s%s:%u", shown > 1 ? " < " : "", frame->name, frame->line);
    }
    if (stack->depth > CALLERS_SHOWN + 1)
        g_string_append(label, " < ...");
    return g_string_free(label, FALSE);
}

static char *label_thread(const EsText *text, const EsCell *row, guint column,
                          gconstpointer origins)
{
    const Origin *origin = g_hash_table_lookup((GHashTable *)origins, row);
    guint others = g_hash_table_size(origin->threads) - 1;
    const char *name = origin->heaviest[column].text;
    return others ? g_strdup_printf("%s and %u more", name, others) : g_strdup(name);
}

/* Adds up the rows that differ only in their outer frames and their threads. */
static EsTable *by_line(const EsTable *table, guint order, GHashTable *origins)
{
    const EsSchema *schema = es_table_schema(table);
    guint frames = es_column_of_kind(schema, ES_COLUMN_STACK);
    guint thread = es_column_named(schema, "thread"), tid = es_column_named(schema, "tid");
    EsTable *lines = es_table_new(schema);
    g_autoptr(GPtrArray) stacks = es_table_sorted(table, order);
    for (guint i = 0; i < stacks->len; i++) {
        const EsCell *whole = stacks->pdata[i];
        const EsStack *stack = whole[frames].stack;
        if (!whole[order].number || !stack->depth)
            continue;
        EsCell row[ES_MAX_COLUMNS];
        for (guint c = 0; schema->columns[c].name; c++)
            row[c] = whole[c];
        EsStack innermost = {stack->frames + stack->depth - 1, 1};
        row[frames].stack = &innermost;
        if (thread) {
            row[thread].text = es_intern("");
            row[tid].number = 0;
        }
        es_table_add(lines, row);
        gpointer line = (gpointer)es_table_find(lines, row);
        Origin *origin = g_hash_table_lookup(origins, line);
        if (!origin) {
            origin = g_memdup2(&(Origin){whole, g_hash_table_new(NULL, NULL)}, sizeof *origin);
            g_hash_table_insert(origins, line, origin);
        }
        g_hash_table_add(origin->threads, GUINT_TO_POINTER(tid ? whole[tid].number : 0));
    }
    return lines;
}

void es_print_by_line(const EsText *text, const EsTable *table, const char *title,
                      const EsField *fields)
{
    g_autoptr(GHashTable) origins = g_hash_table_new_full(NULL, NULL, NULL, origin_free);
    g_autoptr(EsTable) lines = by_line(table, fields[0].column, origins);
    if (!es_table_size(lines))
        return;
    const EsSchema *schema = es_table_schema(table);
    guint frames = es_column_of_kind(schema, ES_COLUMN_STACK),
          thread = es_column_named(schema, "thread");
    EsField all[ES_MAX_COLUMNS] = {{0}}, *next = all;
    while (fields->column)
        *next++ = *fields++;
    if (thread)
        *next++ = (EsField){thread, .label = label_thread, origins};
    *next++ = (EsField){frames, &es_derived[ES_DERIVED_LINE], .label = label_line};
    *next = (EsField){frames, &es_derived[ES_DERIVED_CALLED_FROM], .label = label_callers, origins};
    g_autoptr(GPtrArray) rows = es_table_sorted(lines, all[0].column);
    fprintf(text->out, "\n%s\n", title);
    es_text_list(text, lines, rows, all);
}
