#include "recording/table.h"

#include <string.h>

/* GLib's hash functions take no context, so each row says which table it is of. */
typedef struct {
    const EsTable *table;
    EsCell cells[ES_MAX_COLUMNS]; /* a stored row has only as many as the table has columns */
} Row;

struct EsTable {
    const EsSchema *schema;
    guint key_count, column_count;
    GHashTable *index; /* of Row */
    GPtrArray *rows;   /* their cells */
};

static EsColumnKind kind_of(const EsTable *table, guint column)
{
    return table->schema->columns[column].kind;
}

static guint row_hash(gconstpointer data)
{
    const Row *row = data;
    guint64 hash = 0;
    for (guint i = 0; i < row->table->key_count; i++) {
        gboolean is_stack = kind_of(row->table, i) == ES_COLUMN_STACK;
        hash += is_stack ? es_stack_hash(row->cells[i].stack) : row->cells[i].number;
        hash *= G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
    }
    return (guint)(hash >> 32);
}

static int compare_keys(const EsTable *table, const EsCell *a, const EsCell *b)
{
    int order = 0;
    for (guint i = 0; i < table->key_count && !order; i++) {
        if (a[i].number == b[i].number)
            continue;
        if (kind_of(table, i) == ES_COLUMN_TEXT)
            order = strcmp(a[i].text, b[i].text);
        else if (kind_of(table, i) == ES_COLUMN_STACK)
            order = es_stack_compare(a[i].stack, b[i].stack);
        else
            order = a[i].number < b[i].number ? -1 : 1;
    }
    return order;
}

static gboolean row_equal(gconstpointer a, gconstpointer b)
{
    const Row *first = a, *second = b;
    return compare_keys(first->table, first->cells, second->cells) == 0;
}

static void row_free(gpointer data)
{
    Row *row = data;
    for (guint i = 0; i < row->table->column_count; i++) {
        if (kind_of(row->table, i) == ES_COLUMN_STACK)
            es_stack_free((EsStack *)row->cells[i].stack);
        else if (kind_of(row->table, i) == ES_COLUMN_TEXT)
            es_text_release(row->cells[i].text);
        else if (kind_of(row->table, i) == ES_COLUMN_HISTOGRAM && row->cells[i].histogram)
            g_array_unref(row->cells[i].histogram);
    }
    g_free(row);
}

guint es_column_named(const EsSchema *schema, const char *name)
{
    for (guint i = 0; schema->columns[i].name; i++)
        if (strcmp(schema->columns[i].name, name) == 0)
            return i;
    return 0;
}

guint es_column_of_kind(const EsSchema *schema, EsColumnKind kind)
{
    for (guint i = 0; schema->columns[i].name; i++)
        if (schema->columns[i].kind == kind)
            return i;
    return 0;
}

EsTable *es_table_new(const EsSchema *schema)
{
    EsTable *table = g_new0(EsTable, 1);
    table->schema = schema;
    for (const EsColumn *column = schema->columns; column->name; column++) {
        table->column_count++;
        table->key_count += column->kind < ES_COLUMN_SUM;
    }
    table->index = g_hash_table_new_full(row_hash, row_equal, row_free, NULL);
    table->rows = g_ptr_array_new();
    return table;
}

void es_table_free(EsTable *table)
{
    g_ptr_array_unref(table->rows);
    g_hash_table_unref(table->index);
    g_free(table);
}

const EsSchema *es_table_schema(const EsTable *table)
{
    return table->schema;
}

guint es_table_size(const EsTable *table)
{
    return table->rows->len;
}

const GPtrArray *es_table_rows(const EsTable *table)
{
    return table->rows;
}

const EsCell *es_table_find(const EsTable *table, const EsCell *row)
{
    Row wanted;
    wanted.table = table;
    memcpy(wanted.cells, row, table->key_count * sizeof *row);
    const Row *found = g_hash_table_lookup(table->index, &wanted);
    return found ? found->cells : NULL;
}

static EsCell *insert(EsTable *table, const EsCell *keys)
{
    Row *row = g_malloc0(offsetof(Row, cells) + table->column_count * sizeof(EsCell));
    row->table = table;
    for (guint i = 0; i < table->key_count; i++) {
        row->cells[i] = keys[i];
        if (kind_of(table, i) == ES_COLUMN_STACK)
            row->cells[i].stack = es_stack_copy(keys[i].stack);
        else if (kind_of(table, i) == ES_COLUMN_TEXT)
            es_text_hold(keys[i].text);
    }
    g_hash_table_add(table->index, row);
    g_ptr_array_add(table->rows, row->cells);
    return row->cells;
}

void es_table_add(EsTable *table, const EsCell *row)
{
    EsCell *cells = (EsCell *)es_table_find(table, row);
    if (!cells)
        cells = insert(table, row);
    for (guint i = table->key_count; i < table->column_count; i++) {
        guint64 *held = &cells[i].number, added = row[i].number;
        switch (kind_of(table, i)) {
        case ES_COLUMN_HISTOGRAM:
            es_histogram_merge(&cells[i].histogram, row[i].histogram);
            break;
        case ES_COLUMN_MIN:
            if (added && (!*held || added < *held))
                *held = added;
            break;
        case ES_COLUMN_MAX:
            *held = MAX(*held, added);
            break;
        default:
            *held += added;
        }
    }
}

gboolean es_table_add_within(EsTable *table, const EsCell *row, guint max_rows)
{
    if (es_table_size(table) >= max_rows && !es_table_find(table, row))
        return FALSE;
    es_table_add(table, row);
    return TRUE;
}

void es_table_keep(EsTable *table, GHashTable *kept)
{
    guint count = 0;
    for (guint i = 0; i < table->rows->len; i++) {
        char *cells = table->rows->pdata[i];
        if (g_hash_table_contains(kept, cells))
            table->rows->pdata[count++] = cells;
        else
            g_hash_table_remove(table->index, cells - offsetof(Row, cells));
    }
    g_ptr_array_set_size(table->rows, (gint)count);
}

EsTable *es_table_of_all_processes(const EsTable *table)
{
    EsTable *together = es_table_new(table->schema);
    for (guint i = 0; i < table->rows->len; i++) {
        EsCell row[ES_MAX_COLUMNS];
        memcpy(row, table->rows->pdata[i], table->column_count * sizeof *row);
        row[ES_PROCESS_COLUMN].number = 0;
        es_table_add(together, row);
    }
    return together;
}

typedef struct {
    const EsTable *table;
    EsScore score;
    guint argument;
} Order;

static int compare_rows(gconstpointer a, gconstpointer b, gpointer data)
{
    const Order *order = data;
    const EsCell *first = *(const EsCell *const *)a, *second = *(const EsCell *const *)b;
    guint64 x = order->score(first, order->argument), y = order->score(second, order->argument);
    if (x != y)
        return x > y ? -1 : 1;
    return compare_keys(order->table, first, second);
}

GPtrArray *es_table_sorted_by(const EsTable *table, EsScore score, guint argument)
{
    GPtrArray *rows = g_ptr_array_copy(table->rows, NULL, NULL);
    g_ptr_array_sort_with_data(rows, compare_rows, &(Order){table, score, argument});
    return rows;
}

static guint64 cell_number(const EsCell *row, guint column)
{
    return row[column].number;
}

GPtrArray *es_table_sorted(const EsTable *table, guint column)
{
    return es_table_sorted_by(table, cell_number, column);
}

static guint64 no_score(const EsCell *row, guint unused)
{
    return 0;
}

GPtrArray *es_table_sorted_by_key(const EsTable *table)
{
    return es_table_sorted_by(table, no_score, 0);
}

guint64 es_table_total(const EsTable *table, guint column)
{
    guint64 total = 0;
    for (guint i = 0; i < table->rows->len; i++)
        total += cell_number(table->rows->pdata[i], column);
    return total;
}

guint64 es_row_percentile(const EsCell *row, guint column, guint percent)
{
    return es_histogram_percentile(row[column].histogram, percent, row[column - 2].number,
                                   row[column - 1].number);
}
