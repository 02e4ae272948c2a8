#include "export/text/listing.h"

#include <string.h>

#include "base/text.h"
#include "recording/weight.h"

enum {
    WIDTH_OF_PROSE = 100, /* where there is no terminal */
};

const EsTable *es_text_table(const EsText *text, const EsSchema *schema)
{
    const char *wanted = text->view->table;
    return wanted && strcmp(wanted, schema->name) != 0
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

static void explain(const EsText *text, const EsColumn *column)
{
    g_autofree char *title = g_ascii_strup(column->title, -1);
    g_auto(GStrv) words = g_strsplit(column->meaning, " ", 0);
    gsize used = fprintf(text->out, "  %s:", title),
          width = text->width ? text->width : WIDTH_OF_PROSE;
    for (char **word = words; *word; word++) {
        if (used + 1 + strlen(*word) > width)
            used = fprintf(text->out, "\n   ") - 1;
        used += fprintf(text->out, " %s", *word);
    }
    fputc('\n', text->out);
}

void es_text_print(const EsText *text, const EsGrid *grid, const EsColumn *const *columns)
{
    es_grid_print(grid, text->width, text->out);
    for (; text->view->explain && *columns; columns++)
        if ((*columns)->meaning && g_hash_table_add(text->explained, (gpointer)*columns))
            explain(text, *columns);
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

void es_text_list(const EsText *text, const EsTable *table, const GPtrArray *rows,
                  const EsField *fields)
{
    if (!rows->len)
        return;
    const EsColumn *columns[ES_MAX_COLUMNS] = {NULL};
    guint64 totals[ES_MAX_COLUMNS];
    for (guint i = 0; fields[i].column || fields[i].about; i++) {
        columns[i] =
            fields[i].about ? fields[i].about : &es_table_schema(table)->columns[fields[i].column];
        totals[i] = columns[i] == &es_derived[ES_DERIVED_SHARE]
                        ? es_table_total(table, fields[i].column)
                        : 0;
    }
    g_autoptr(EsGrid) grid = es_text_grid(columns);
    for (guint i = 0; columns[i]; i++)
        if (fields[i].is_spare)
            es_grid_spare(grid, i);
    guint shown = es_grid_take(grid, rows->len, text->view->limit);
    for (guint r = 0; r < shown; r++) {
        const EsCell *row = rows->pdata[r], *first = rows->pdata[0];
        gboolean is_estimate = FALSE;
        for (guint i = 0; columns[i]; i++) {
            const EsField *field = &fields[i];
            g_autofree char *label =
                field->label ? field->label(text, row, field->column, field->data) : NULL;
            if (label)
                es_grid_add(grid, label);
            else if (field->percent)
                es_grid_add(
                    grid,
                    es_show_duration(es_row_percentile(row, field->column, field->percent)).text);
            else if (columns[i] == &es_derived[ES_DERIVED_SHARE])
                es_grid_add(grid, es_show_share(row[field->column].number, totals[i]).text);
            else if (columns[i] == &es_derived[ES_DERIVED_BAR])
                es_grid_add_bar(grid, row[field->column].number, first[field->column].number);
            else
                add_cell(text, grid, columns[i], row, row[field->column], &is_estimate);
        }
    }
    es_text_print(text, grid, columns);
}
