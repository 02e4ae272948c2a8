#include "base/text.h"
#include "export/diff/latency.h"
#include "export/text/listing.h"
#include "recording/weight.h"

/* In this file, `before` is the index of a "before" column. Its "after" column is the next. */
static guint64 distance(const EsCell *row, guint before)
{
    guint64 then = row[before].number, now = row[before + 1].number;
    return MAX(then, now) - MIN(then, now);
}

// clang-format off
const EsColumn *const es_diff_columns[] = {
    &es_changes_schema.columns[ES_CHANGE_BEFORE], &es_changes_schema.columns[ES_CHANGE_AFTER],
    &es_derived[ES_DERIVED_CHANGE], &es_derived[ES_DERIVED_PERCENT],
    &es_derived[ES_DERIVED_BOTH_SAMPLES],
    &es_latency_changes_schema.columns[ES_CHANGE_COUNT_BEFORE],
    &es_changes_schema.columns[ES_CHANGE_NAME], NULL,
};
// clang-format on

typedef struct {
    const EsColumn *column;
    guint before;
} Order;

/* As a change is, a percentage is ranked by its size, whichever its sign. */
static EsSortValue sort_value(gconstpointer data, gconstpointer context)
{
    const EsCell *row = data;
    const Order *order = context;
    guint64 then = row[order->before].number, change = distance(row, order->before);
    if (order->column->kind == ES_COLUMN_TEXT)
        return (EsSortValue){.text = g_strdup(row[ES_CHANGE_NAME].text)};
    if (order->column == &es_derived[ES_DERIVED_PERCENT])
        return (EsSortValue){then ? (guint64)MIN((double)change * 1e6 / (double)then, 0x1p63)
                                  : G_MAXUINT64};
    if (order->column == &es_derived[ES_DERIVED_BOTH_SAMPLES] ||
        order->column->traits & ES_COLUMN_EVIDENCE)
        return (EsSortValue){row[order->before + ES_CHANGE_TO_SAMPLES].number +
                             row[order->before + ES_CHANGE_TO_SAMPLES + 1].number};
    if (order->column == &es_derived[ES_DERIVED_CHANGE])
        return (EsSortValue){change};
    return (EsSortValue){row[order->before + es_column_has_key(order->column, "after")].number};
}

static void add_samples(EsGrid *grid, const EsCell *row, guint before)
{
    es_grid_addf(grid, "%s / %s", es_show_count(row[before + ES_CHANGE_TO_SAMPLES].number).text,
                 es_show_count(row[before + ES_CHANGE_TO_SAMPLES + 1].number).text);
}

static void add_figures(const EsText *text, EsGrid *grid, const EsCell *row, guint before)
{
    const EsColumn *weight = text->recording->compared;
    guint64 then = row[before].number, now = row[before + 1].number;
    const char *sign = now > then   ? "+"
                       : now < then ? "-"
                                    : "",
               *status = row[ES_CHANGE_STATUS].text;
    es_text_add_figure(text, grid, weight, then, es_diff_is_estimate(text->recording));
    es_text_add_figure(text, grid, weight, now, es_diff_is_estimate(text->recording));
    es_grid_addf(grid, "%s%s", sign, es_show_figure(weight, distance(row, before), FALSE).text);
    if (*status || (now && !then))
        es_grid_add(grid, *status ? status : "from 0");
    else
        es_grid_addf(grid, "%s%s", sign, es_show_share(distance(row, before), then).text);
}

static gboolean is_of_latencies(const EsTable *table)
{
    return es_table_schema(table) == &es_latency_changes_schema;
}

/* The column of what both sides rest on, or NULL if they are exact sums. */
static const EsColumn *evidence_of(const EsRecording *diff, const EsTable *table)
{
    if (is_of_latencies(table))
        return &es_latency_changes_schema.columns[ES_CHANGE_COUNT_BEFORE];
    return es_table_schema(table) == &es_stack_changes_schema && es_diff_is_estimate(diff) &&
                   diff->compared->samples
               ? &es_derived[ES_DERIVED_BOTH_SAMPLES]
               : NULL;
}

static void add_total(const EsText *text, EsGrid *grid, const EsTable *table)
{
    gboolean has_evidence = evidence_of(text->recording, table) != NULL;
    EsCell total[ES_MAX_COLUMNS] = {[ES_CHANGE_STATUS].text = ""};
    for (guint side = 0; side < 2; side++) {
        guint figure = ES_CHANGE_BEFORE + side, evidence = figure + ES_CHANGE_TO_SAMPLES;
        total[figure].number = json_integer_value(
            json_object_get(text->recording->settings, side ? "after" : "before"));
        total[evidence].number = has_evidence ? es_table_total(table, evidence) : 0;
    }
    add_figures(text, grid, total, ES_CHANGE_BEFORE);
    if (has_evidence)
        add_samples(grid, total, ES_CHANGE_BEFORE);
    es_grid_add(grid, is_of_latencies(table) ? "(all as one)" : "(total)");
}

static EsSortValue judged_first(gconstpointer row, gconstpointer diff)
{
    return (EsSortValue){es_latency_is_judged(diff, row)};
}

static GPtrArray *changed_rows(const EsText *text, const EsTable *table, Order order)
{
    GPtrArray *rows = es_table_sorted_by(table, distance, order.before);
    while (rows->len && !distance(rows->pdata[rows->len - 1], order.before))
        g_ptr_array_set_size(rows, (int)rows->len - 1);
    if (order.column)
        es_sort(rows, sort_value, &order);
    else if (is_of_latencies(table))
        es_sort(rows, judged_first, text->recording);
    return rows;
}

static void print_changes(const EsText *text, const EsTable *table, guint before)
{
    const EsColumn *own = es_table_schema(table)->columns;
    const EsColumn *evidence = evidence_of(text->recording, table);
    const EsColumn *columns[7] = {&own[ES_CHANGE_BEFORE], &own[ES_CHANGE_AFTER],
                                  &es_derived[ES_DERIVED_CHANGE], &es_derived[ES_DERIVED_PERCENT],
                                  evidence};
    columns[evidence ? 5 : 4] = &own[ES_CHANGE_NAME];
    g_autoptr(GPtrArray) rows =
        changed_rows(text, table, (Order){es_text_sort_column(text, columns), before});
    g_autoptr(EsGrid) grid = es_text_grid(columns);
    add_total(text, grid, table);
    for (guint i = 0, shown = es_grid_take(grid, rows->len, text->view->limit); i < shown; i++) {
        const EsCell *row = rows->pdata[i];
        gboolean is_weak = is_of_latencies(table) && !es_latency_is_judged(text->recording, row);
        g_autofree char *name =
            g_strconcat(row[ES_CHANGE_NAME].text, is_weak ? " [too few]" : "", NULL);
        g_autofree char *label = es_text_location(text, name, row[ES_CHANGE_FILE].text, 0);
        add_figures(text, grid, row, before);
        if (evidence)
            add_samples(grid, row, before);
        es_grid_add(grid, label);
    }
    es_text_print(text, grid, columns);
}

static void print_heading(const EsText *text, const EsTable *table, guint last_before)
{
    const EsRecording *diff = text->recording;
    const GPtrArray *rows = es_table_rows(table);
    guint changed = 0;
    for (guint i = 0; i < rows->len; i++)
        changed +=
            distance(rows->pdata[i], ES_CHANGE_BEFORE) || distance(rows->pdata[i], last_before);
    g_autofree char *all = es_text_counted(rows->len, "row{s}");
    fprintf(text->out, "diff of %s, %s by %s%s: %s of %s changed\n", es_diff_setting(diff, "verb"),
            es_diff_setting(diff, "table"), es_diff_setting(diff, "weight"),
            json_is_true(json_object_get(diff->settings, "normalize")) ? ", BEFORE scaled" : "",
            es_show_count(changed).text, all);
}

void es_print_diff(const EsText *text)
{
    const EsTable *table = text->recording->tables->pdata[0];
    if (es_table_schema(table) != &es_stack_changes_schema) {
        print_heading(text, table, ES_CHANGE_BEFORE);
        fputc('\n', text->out);
        print_changes(text, table, ES_CHANGE_BEFORE);
        return;
    }
    print_heading(text, table, ES_CHANGE_CUMULATIVE_BEFORE);
    fprintf(text->out, "\n%s: each function's own part\n", es_derived[ES_DERIVED_SELF].title);
    print_changes(text, table, ES_CHANGE_BEFORE);
    fprintf(text->out, "\n%s: its total, with all that it called\n",
            es_derived[ES_DERIVED_CUMULATIVE].title);
    print_changes(text, table, ES_CHANGE_CUMULATIVE_BEFORE);
}
