#include "export/text/listing.h"

#include <string.h>

#include "base/text.h"
#include "recording/narrow.h"
#include "recording/weight.h"

enum {
    WIDTH_OF_PROSE = 100, /* where there is no terminal */
};

const EsTable *es_text_table(const EsText *text, const EsSchema *schema)
{
    const char *wanted = text->view->table;
    return (wanted && strcmp(wanted, schema->name) != 0) || es_is_left_out(text->recording, schema)
               ? NULL
               : es_recording_table(text->recording, schema);
}

void es_text_line(const EsText *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = es_text_printable(raw);
    g_autofree char *fitted = es_text_fitted(printable, text->width ? text->width : G_MAXUINT);
    fprintf(text->out, "%s\n", fitted);
}

void es_text_headline(const EsText *text, const EsTable *table)
{
    g_autoptr(GArray) headlines = es_headlines_of(text->recording, table);
    for (guint i = 0; i < headlines->len; i++) {
        const EsHeadline *headline = &g_array_index(headlines, EsHeadline, i);
        g_autofree char *words = es_text_for_count(headline->column->total, headline->total);
        fprintf(text->out, "%s%s %s", i ? ", " : "\n",
                es_show_figure(headline->column, headline->total, headline->is_estimate).text,
                words);
    }
    fputc('\n', text->out);
}

char *es_text_location(const EsText *text, const char *name, const char *file, guint64 line)
{
    if (!*file)
        return g_strdup(name);
    file = es_short_path(text->paths, file);
    return line ? g_strdup_printf("%s (%s:%" G_GUINT64_FORMAT ")", name, file, line)
                : g_strdup_printf("%s (%s)", name, file);
}

EsGrid *es_text_grid(const EsColumn *const *columns)
{
    g_autoptr(GString) headings = g_string_new(NULL);
    for (const EsColumn *const *at = columns; *at; at++)
        g_string_append_printf(headings, "%s%s%s", at == columns ? "" : "|",
                               (*at)->kind != ES_COLUMN_TEXT     ? ">"
                               : (*at)->traits & ES_COLUMN_MINOR ? "?"
                                                                 : "",
                               (*at)->title);
    return es_grid_new(g_string_ascii_up(headings)->str);
}

void es_text_paragraph(const EsText *text, const char *lead, const char *prose)
{
    g_auto(GStrv) words = g_strsplit(prose, " ", 0);
    gsize used = fprintf(text->out, "%s", lead), width = text->width ? text->width : WIDTH_OF_PROSE;
    for (char **word = words; *word; word++) {
        if (used + 1 + strlen(*word) > width)
            used = fprintf(text->out, "\n   ") - 1;
        used += fprintf(text->out, " %s", *word);
    }
    fputc('\n', text->out);
}

static void explain(const EsText *text, const EsColumn *column)
{
    g_autofree char *title = g_ascii_strup(column->title, -1);
    g_autofree char *lead = g_strdup_printf("  %s:", title);
    es_text_paragraph(text, lead, column->meaning);
}

void es_text_print(const EsText *text, const EsGrid *grid, const EsColumn *const *columns)
{
    es_grid_print(grid, text->width, text->out);
    for (; text->view->explain && *columns; columns++)
        if ((*columns)->meaning && g_hash_table_add(text->explained, (gpointer)*columns))
            explain(text, *columns);
}

const EsColumn *es_text_sort_column(const EsText *text, const EsColumn *const *columns)
{
    text->sorting->has_tables = TRUE;
    while (*columns && !es_column_has_key(*columns, text->view->sort))
        columns++;
    text->sorting->is_done |= *columns != NULL;
    return *columns;
}

void es_text_add_figure(const EsText *text, EsGrid *grid, const EsColumn *column, guint64 amount,
                        gboolean is_estimate)
{
    *text->has_estimates |= is_estimate;
    es_grid_add(grid, es_show_figure(column, amount, is_estimate).text);
}

char *es_label_function(const EsText *text, const EsCell *row, guint column, gconstpointer unused)
{
    return es_text_location(text, row[column].text, row[column + 1].text, row[column + 2].number);
}

/* A count of samples is shown only after an estimate. `is_estimate` tells the next cell. */
static void add_cell(const EsText *text, EsGrid *grid, const EsColumn *column, const EsCell *row,
                     EsCell cell, gboolean *is_estimate)
{
    if (column->kind == ES_COLUMN_TEXT) {
        es_grid_add(grid, cell.text);
    } else if (column->kind == ES_COLUMN_PROCESS) {
        es_grid_addf(grid, "%u", es_pid_of(cell.number));
    } else if (column->kind == ES_COLUMN_NUMBER && es_unit_of(column->name) == ES_UNIT_COUNT) {
        es_grid_addf(grid, "%" G_GUINT64_FORMAT, cell.number);
    } else if (es_is_unknown(text->recording, column, row, cell)) {
        es_grid_add(grid, "-");
    } else if (column->traits & ES_COLUMN_EVIDENCE) {
        es_grid_add(grid, *is_estimate && cell.number ? es_show_count(cell.number).text : "");
    } else {
        *is_estimate = es_is_estimate(text->recording, column, cell.number,
                                      column->samples ? row[column->samples].number : 0);
        es_text_add_figure(text, grid, column, cell.number, *is_estimate);
    }
}

/* The fields of one listing, as --sort has changed them. */
typedef struct {
    const EsText *text;
    const EsSchema *schema;
    guint count;
    EsField fields[ES_MAX_COLUMNS + 1];
    const EsColumn *columns[ES_MAX_COLUMNS + 2];
    const EsField *order; /* the one that --sort names, or NULL */
} Listing;

static void add_field(Listing *listing, guint at, EsField field)
{
    for (guint i = listing->count++; i > at; i--) {
        listing->fields[i] = listing->fields[i - 1];
        listing->columns[i] = listing->columns[i - 1];
    }
    listing->fields[at] = field;
    listing->columns[at] = field.about ? field.about : &listing->schema->columns[field.column];
}

/* Puts the table's column that --sort names in front, if there is one. */
static void add_sort_field(Listing *listing)
{
    static const guint percents[] = {50, 90, 99};
    const char *key = listing->text->view->sort;
    for (guint i = 0; listing->schema->columns[i].name; i++) {
        const EsColumn *column = &listing->schema->columns[i];
        for (guint p = 0; column->kind == ES_COLUMN_HISTOGRAM && p < G_N_ELEMENTS(percents); p++)
            if (es_column_has_key(&es_derived[ES_DERIVED_P50 + p], key))
                add_field(listing, 0, (EsField){i, &es_derived[ES_DERIVED_P50 + p], percents[p]});
        if (column->kind != ES_COLUMN_HISTOGRAM && column->kind != ES_COLUMN_STACK &&
            es_column_has_key(column, key)) {
            add_field(listing, 0, (EsField){i, column});
            return;
        }
    }
}

static gboolean is_proportion(const EsColumn *column)
{
    return column == &es_derived[ES_DERIVED_SHARE] || column == &es_derived[ES_DERIVED_BAR];
}

static void lay_out(Listing *listing, const EsField *fields)
{
    for (; fields->column || fields->about; fields++)
        add_field(listing, listing->count, *fields);
    if (listing->text->sorting->adds_column)
        add_sort_field(listing);
    const EsColumn *sorted = es_text_sort_column(listing->text, listing->columns);
    if (!sorted)
        return;
    EsField *order = listing->fields;
    while (listing->columns[order - listing->fields] != sorted)
        order++;
    order->is_spare = FALSE;
    listing->order = order;
    /* Shares and bars are of the figure that orders the rows, if that adds up. */
    if (sorted == &listing->schema->columns[order->column] && sorted->kind == ES_COLUMN_SUM &&
        !(sorted->traits & (ES_COLUMN_OVERLAPS | ES_COLUMN_EVIDENCE)))
        for (guint i = 0; i < listing->count; i++)
            if (is_proportion(listing->columns[i]))
                listing->fields[i].column = order->column;
}

/* Figures fall. Keys rise, whether they are names or numbers such as a generation or a start. */
static EsSortValue sort_value(gconstpointer data, gconstpointer context)
{
    const EsCell *row = data;
    const Listing *listing = context;
    const EsField *field = listing->order;
    EsColumnKind kind = listing->schema->columns[field->column].kind;
    EsCell cell = row[field->column];
    if (field->score)
        return (EsSortValue){field->score(row, field->column)};
    if (field->percent)
        return (EsSortValue){es_row_percentile(row, field->column, field->percent)};
    if (field->label && listing->columns[field - listing->fields]->kind == ES_COLUMN_TEXT)
        return (EsSortValue){.text = field->label(listing->text, row, field->column, field->data)};
    if (kind == ES_COLUMN_TEXT)
        return (EsSortValue){.text = g_strdup(cell.text)};
    if (kind == ES_COLUMN_PROCESS)
        return (EsSortValue){~es_pid_of(cell.number)};
    return (EsSortValue){kind >= ES_COLUMN_SUM ? cell.number : ~cell.number};
}

void es_text_sort(const EsText *text, const EsTable *table, GPtrArray *rows, const EsField *fields)
{
    Listing listing = {text, es_table_schema(table)};
    lay_out(&listing, fields);
    if (listing.order)
        es_sort(rows, sort_value, &listing);
}

/* What a share is of, or what fills a bar. */
static guint64 whole_of(const EsTable *table, const GPtrArray *rows, const EsField *field)
{
    if (field->about == &es_derived[ES_DERIVED_SHARE])
        return es_table_total(table, field->column);
    guint64 largest = 0;
    for (guint i = 0; field->about == &es_derived[ES_DERIVED_BAR] && i < rows->len; i++)
        largest = MAX(largest, ((const EsCell *)rows->pdata[i])[field->column].number);
    return largest;
}

static void add_row(const Listing *listing, EsGrid *grid, const EsCell *row, const guint64 *wholes)
{
    gboolean is_estimate = FALSE;
    for (guint i = 0; i < listing->count; i++) {
        const EsField *field = &listing->fields[i];
        g_autofree char *label =
            field->label ? field->label(listing->text, row, field->column, field->data) : NULL;
        if (label)
            es_grid_add(grid, label);
        else if (field->percent)
            es_grid_add(
                grid, es_show_duration(es_row_percentile(row, field->column, field->percent)).text);
        else if (field->about == &es_derived[ES_DERIVED_SHARE])
            es_grid_add(grid, es_show_share(row[field->column].number, wholes[i]).text);
        else if (field->about == &es_derived[ES_DERIVED_BAR])
            es_grid_add_bar(grid, row[field->column].number, wholes[i]);
        else
            add_cell(listing->text, grid, listing->columns[i], row, row[field->column],
                     &is_estimate);
    }
}

void es_text_list(const EsText *text, const EsTable *table, const GPtrArray *rows,
                  const EsField *fields)
{
    if (!rows->len)
        return;
    Listing listing = {text, es_table_schema(table)};
    lay_out(&listing, fields);
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, (GPtrArray *)rows, NULL, NULL);
    if (listing.order)
        es_sort(sorted, sort_value, &listing);
    g_autoptr(EsGrid) grid = es_text_grid(listing.columns);
    guint64 wholes[G_N_ELEMENTS(listing.fields)] = {0};
    for (guint i = 0; i < listing.count; i++) {
        wholes[i] = whole_of(table, rows, &listing.fields[i]);
        if (listing.fields[i].is_spare)
            es_grid_spare(grid, i);
    }
    for (guint r = 0, shown = es_grid_take(grid, rows->len, text->view->limit); r < shown; r++)
        add_row(&listing, grid, sorted->pdata[r], wholes);
    es_text_print(text, grid, listing.columns);
}
