#include "export/text/grid.h"

#include "base/text.h"
#include "base/units.h"

enum {
    BAR_WIDTH = 24,
    WIDEST_PADDED = 60, /* one very long name must not stretch every row */
    NARROWEST_TEXT = 10,
    READABLE_TEXT = 32,
    GAP = 2,
};

struct EsGrid {
    char **headings;
    guint columns;
    GPtrArray *cells;
    guint omitted;
    guint64 spared; /* a bit for each column given to es_grid_spare() */
};

EsGrid *es_grid_new(const char *headings)
{
    EsGrid *grid = g_new0(EsGrid, 1);
    grid->headings = g_strsplit(headings, "|", 0);
    grid->columns = g_strv_length(grid->headings);
    grid->cells = g_ptr_array_new_with_free_func(g_free);
    for (char **heading = grid->headings; *heading; heading++)
        es_grid_add(grid, *heading + (**heading == '>' || **heading == '?'));
    return grid;
}

void es_grid_free(EsGrid *grid)
{
    g_strfreev(grid->headings);
    g_ptr_array_unref(grid->cells);
    g_free(grid);
}

void es_grid_spare(EsGrid *grid, guint column)
{
    grid->spared |= (guint64)1 << column;
}

void es_grid_add(EsGrid *grid, const char *text)
{
    g_ptr_array_add(grid->cells, es_text_printable(text));
}

void es_grid_addf(EsGrid *grid, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    es_grid_add(grid, text);
}

void es_grid_add_bar(EsGrid *grid, guint64 value, guint64 largest)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    double share = largest ? (double)MIN(value, largest) / (double)largest : 0;
    guint length = MAX((guint)(share * BAR_WIDTH * 8), value ? 1 : 0);
    GString *bar = g_string_new(NULL);
    for (; length >= 8; length -= 8)
        g_string_append(bar, "█");
    g_string_append(bar, eighths[length]);
    g_ptr_array_add(grid->cells, g_string_free(bar, FALSE));
}

guint es_grid_take(EsGrid *grid, guint available, guint64 limit)
{
    guint taken = limit && limit < available ? (guint)limit : available;
    grid->omitted = available - taken;
    return taken;
}

static guint *measure(const EsGrid *grid, guint widest)
{
    guint *widths = g_new0(guint, grid->columns);
    for (guint i = 0; i < grid->cells->len; i++) {
        guint width = es_text_width(grid->cells->pdata[i]);
        if (width <= widest)
            widths[i % grid->columns] = MAX(widths[i % grid->columns], width);
    }
    return widths;
}

/* Shrinks `widths` to fit. The '?' columns give way first, then the spare ones, and then the widest
 * text. No figure is cut. */
static void narrow(const EsGrid *grid, guint *widths, guint width)
{
    guint used = GAP * (grid->columns - 1);
    for (guint i = 0; i < grid->columns; i++)
        used += widths[i] = MIN(widths[i], width);
    for (guint i = 0; i < grid->columns && used > width; i++) {
        if (grid->headings[i][0] != '?')
            continue;
        gboolean stays = grid->headings[i][1] && widths[i] >= used - width + 2 * NARROWEST_TEXT;
        guint kept = stays ? widths[i] - (used - width) : 0;
        used -= widths[i] - kept + (stays ? 0 : GAP);
        widths[i] = kept;
    }
    guint slack = 0;
    for (guint i = 0; i < grid->columns; i++)
        slack += grid->headings[i][0] == '>' ? 0 : widths[i] - MIN(widths[i], READABLE_TEXT);
    for (guint i = 0; i < grid->columns && used > width + slack; i++) {
        if (grid->spared >> i & 1) {
            used -= widths[i] + GAP;
            widths[i] = 0;
        }
    }
    for (; used > width; used--) {
        guint *widest = NULL;
        for (guint i = 0; i < grid->columns; i++)
            if (grid->headings[i][0] != '>' && widths[i] > (widest ? *widest : NARROWEST_TEXT))
                widest = &widths[i];
        if (!widest)
            break;
        --*widest;
    }
}

/* In "name (location)", the location is shortened before the name is. */
static char *fit(const char *text, guint width)
{
    const char *location = g_str_has_suffix(text, ")") ? g_strrstr(text, " (") : NULL;
    if (!location || es_text_width(text) <= width)
        return es_text_fitted(text, width);
    g_autofree char *name = g_strndup(text, location - text);
    if (es_text_width(name) + NARROWEST_TEXT > width)
        return es_text_fitted(name, width);
    g_autofree char *rest = es_text_fitted(location, width - es_text_width(name));
    return g_strconcat(name, rest, NULL);
}

void es_grid_print(const EsGrid *grid, guint width, FILE *out)
{
    g_autofree guint *widths = measure(grid, width ? G_MAXUINT : WIDEST_PADDED);
    if (width)
        narrow(grid, widths, width);
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint i = 0; i < grid->cells->len; i++) {
        guint column = i % grid->columns;
        gboolean is_gone = width && !widths[column];
        g_autofree char *cell =
            fit(is_gone ? "" : grid->cells->pdata[i], width ? widths[column] : G_MAXUINT);
        int padding = MAX((int)widths[column] - (int)es_text_width(cell), 0);
        int before = grid->headings[column][0] == '>' ? padding : 0;
        if (!is_gone)
            g_string_append_printf(line, "%*s%s%*s", before, "", cell, padding - before + GAP, "");
        if (column == grid->columns - 1) {
            fprintf(out, "%s\n", g_strchomp(line->str));
            g_string_truncate(line, 0);
        }
    }
    if (grid->omitted)
        fprintf(out, "(%s more; -n 0 shows all)\n", es_show_count(grid->omitted).text);
}
