#include "export/text/histogram.h"
#include "export/text/listing.h"
#include "verbs/calls/slowest.h"

static const EsField latencies[] = {
    {ES_FUNCTION_CALLS},
    {ES_FUNCTION_TOTAL},
    {ES_FUNCTION_SELF},
    {ES_FUNCTION_MIN, .is_spare = TRUE},
    ES_FIELD_PERCENTILE(ES_FUNCTION_HISTOGRAM, 50),
    {ES_FUNCTION_HISTOGRAM, &es_derived[ES_DERIVED_P90], 90, .is_spare = TRUE},
    ES_FIELD_PERCENTILE(ES_FUNCTION_HISTOGRAM, 99),
    {ES_FUNCTION_MAX, .is_spare = TRUE},
    {ES_FUNCTION_STRETCH},
    {ES_FUNCTION_NAME, .label = es_label_function},
    {0},
};

static gboolean was_called(const EsCell *row)
{
    return row[ES_FUNCTION_CALLS].number != 0;
}

static gboolean was_suspended(const EsCell *row)
{
    /* Under --duty the two times are scaled and rounded separately, so they may differ a little. */
    return row[ES_FUNCTION_RESUMES].number ||
           row[ES_FUNCTION_TOTAL].number > row[ES_FUNCTION_RUNNING].number + 1000;
}

static gboolean has_stretch(const EsCell *row)
{
    return row[ES_FUNCTION_STRETCH].number != 0;
}

static gboolean was_open(const EsCell *row)
{
    return row[ES_FUNCTION_OPEN_AT_START].number || row[ES_FUNCTION_OPEN_AT_END].number;
}

static void print_section(const EsText *text, const GPtrArray *all,
                          gboolean (*belongs)(const EsCell *row), const EsField *fields,
                          const char *title)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++)
        if (belongs(all->pdata[i]))
            g_ptr_array_add(rows, all->pdata[i]);
    fputs(rows->len ? title : "", text->out);
    es_text_list(text, text->recording->tables->pdata[ES_FUNCTIONS_TABLE], rows, fields);
}

static void print_histograms(const EsText *text, const GPtrArray *rows)
{
    guint64 limit = text->view->limit;
    for (guint i = 0; i < rows->len && (!limit || i < limit); i++) {
        const EsCell *row = rows->pdata[i];
        if (!was_called(row))
            continue;
        g_autofree char *label = es_label_function(text, row, ES_FUNCTION_NAME, NULL);
        fputc('\n', text->out);
        es_text_line(text, "Latency of %s", label);
        es_print_histogram(row[ES_FUNCTION_HISTOGRAM].histogram, text->out);
    }
}

static void print_headline(const EsText *text, const EsTable *table)
{
    es_text_headline(text, table);
    if (!es_table_size(table) && json_object_get(text->recording->settings, "function"))
        fputs("No function that ran matches -f. A pattern covers the whole qualified name: try "
              "'*name*'.\n",
              text->out);
}

static void print_open(const EsText *text, const GPtrArray *all, const char *title)
{
    const EsField fields[] = {{ES_FUNCTION_OPEN_AT_START},
                              {ES_FUNCTION_OPEN_AT_END},
                              {ES_FUNCTION_NAME, .label = es_label_function},
                              {0}};
    print_section(text, all, was_open, fields, title);
}

static void print_functions(const EsText *text, const EsTable *table)
{
    print_headline(text, table);
    g_autoptr(GPtrArray) all = es_table_sorted(table, ES_FUNCTION_TOTAL);
    es_text_sort(text, table, all, latencies);
    const EsColumn *stretch = &es_functions_schema.columns[ES_FUNCTION_STRETCH];
    EsField fields[G_N_ELEMENTS(latencies)];
    for (guint i = 0, shown = 0; i < G_N_ELEMENTS(latencies); i++)
        if (latencies[i].column != ES_FUNCTION_STRETCH ||
            es_column_has_key(stretch, text->view->sort))
            fields[shown++] = latencies[i];
    const EsField function = {ES_FUNCTION_NAME, .label = es_label_function};
    const EsField suspended[] = {{ES_FUNCTION_CALLS},
                                 {ES_FUNCTION_RESUMES},
                                 {ES_FUNCTION_TOTAL},
                                 {ES_FUNCTION_RUNNING},
                                 function,
                                 {0}};
    print_section(text, all, was_called, fields, "");
    print_section(
        text, all, was_suspended, suspended,
        "\nGenerators, coroutines and greenlets (TOTAL includes the time spent suspended)\n");
    g_autoptr(GPtrArray) by_stretch = es_table_sorted(table, ES_FUNCTION_STRETCH);
    print_section(text, by_stretch, has_stretch,
                  (const EsField[]){{ES_FUNCTION_STRETCH}, function, {0}},
                  "\nWhat blocks the event loop (the longest that each coroutine ran at a time)\n");
    print_open(text, all, "\nOpen calls (not timed, and not counted above)\n");
    if (((const EsCallsConfig *)text->view->config)->hist)
        print_histograms(text, all);
}

/* --own does not always know it. */
static char *label_self(const EsText *text, const EsCell *row, guint column, gconstpointer unused)
{
    return row[column].number ? NULL : g_strdup("-");
}

static void print_edges(const EsText *text, const EsTable *table)
{
    static const EsField fields[] = {
        {ES_EDGE_CALLS},
        {ES_EDGE_CUMULATIVE},
        {ES_EDGE_SELF, .label = label_self},
        {ES_EDGE_CALLER_NAME, .label = es_label_function},
        {ES_EDGE_NAME, .label = es_label_function},
        {0},
    };
    g_autoptr(GPtrArray) rows = es_table_sorted(table, ES_EDGE_CUMULATIVE);
    fprintf(text->out, "\n%s\n", es_edges_schema.title);
    es_text_list(text, table, rows, fields);
}

void es_print_calls(const EsText *text)
{
    const EsTable *functions = es_text_table(text, &es_functions_schema);
    if (functions)
        print_functions(text, functions);
    else if (es_text_table(text, &es_edges_schema))
        print_edges(text, es_text_table(text, &es_edges_schema));
    es_print_slowest(text);
}

/* --no-time */

static void print_untimed_functions(const EsText *text, const EsTable *table)
{
    static const EsField fields[] = {
        {ES_FUNCTION_CALLS},
        {ES_FUNCTION_CALLS, &es_derived[ES_DERIVED_SHARE]},
        {ES_FUNCTION_PRIMITIVE_CALLS, .is_spare = TRUE},
        {ES_FUNCTION_RESUMES, .is_spare = TRUE},
        {ES_FUNCTION_NAME, .label = es_label_function},
        {0},
    };
    print_headline(text, table);
    g_autoptr(GPtrArray) all = es_table_sorted(table, ES_FUNCTION_CALLS);
    print_section(text, all, was_called, fields, "");
    print_open(text, all, "\nOpen calls (not counted above)\n");
}

void es_print_untimed_calls(const EsText *text)
{
    static const EsField fields[] = {
        {ES_EDGE_CALLS},
        {ES_EDGE_CALLER_NAME, .label = es_label_function},
        {ES_EDGE_NAME, .label = es_label_function},
        {0},
    };
    const EsTable *functions = es_text_table(text, &es_untimed_functions_schema);
    const EsTable *edges = es_text_table(text, &es_untimed_edges_schema);
    if (functions) {
        print_untimed_functions(text, functions);
    } else if (edges) {
        g_autoptr(GPtrArray) rows = es_table_sorted(edges, ES_EDGE_CALLS);
        fprintf(text->out, "\n%s\n", es_untimed_edges_schema.title);
        es_text_list(text, edges, rows, fields);
    }
}
