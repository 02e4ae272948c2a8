#include "base/text.h"
#include "export/diff/diff.h"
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
    &es_derived[ES_DERIVED_BOTH_SAMPLES], &es_changes_schema.columns[ES_CHANGE_NAME], NULL,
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
    if (order->column == &es_derived[ES_DERIVED_BOTH_SAMPLES])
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

static void print_changes(const EsText *text, const EsTable *table, guint before)
{
    const EsColumn *own = es_table_schema(table)->columns;
    gboolean is_sampled = es_table_schema(table) == &es_stack_changes_schema &&
                          es_diff_is_estimate(text->recording) &&
                          text->recording->compared->samples;
    const EsColumn *columns[7] = {&own[ES_CHANGE_BEFORE], &own[ES_CHANGE_AFTER],
                                  &es_derived[ES_DERIVED_CHANGE], &es_derived[ES_DERIVED_PERCENT],
                                  &es_derived[ES_DERIVED_BOTH_SAMPLES]};
    columns[is_sampled ? 5 : 4] = &own[ES_CHANGE_NAME];
    g_autoptr(GPtrArray) rows = es_table_sorted_by(table, distance, before);
    guint changed = 0;
    while (changed < rows->len && distance(rows->pdata[changed], before))
        changed++;
    g_ptr_array_set_size(rows, (int)changed);
    Order order = {es_text_sort_column(text, columns), before};
    if (order.column)
        es_sort(rows, sort_value, &order);
    g_autoptr(EsGrid) grid = es_text_grid(columns);
    EsCell total[ES_MAX_COLUMNS] = {[ES_CHANGE_STATUS].text = ""};
    total[before].number = es_table_total(table, ES_CHANGE_BEFORE);
    total[before + 1].number = es_table_total(table, ES_CHANGE_AFTER);
    add_figures(text, grid, total, before);
    for (guint side = 0; is_sampled && side < 2; side++)
        total[before + ES_CHANGE_TO_SAMPLES + side].number =
            es_table_total(table, ES_CHANGE_BEFORE + ES_CHANGE_TO_SAMPLES + side);
    if (is_sampled)
        add_samples(grid, total, before);
    es_grid_add(grid, "(total)");
    guint shown = es_grid_take(grid, changed, text->view->limit);
    for (guint i = 0; i < shown; i++) {
        const EsCell *row = rows->pdata[i];
        g_autofree char *name =
            es_text_location(text, row[ES_CHANGE_NAME].text, row[ES_CHANGE_FILE].text, 0);
        add_figures(text, grid, row, before);
        if (is_sampled)
            add_samples(grid, row, before);
        es_grid_add(grid, name);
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
    if (es_table_schema(table) == &es_changes_schema) {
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
