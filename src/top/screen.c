#include "top/screen.h"

#include <curses.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "export/text/histogram.h"
#include "top/keys.h"
#include "top/terminal.h"

enum {
    STATUS_ROW,
    TABS_ROW,
    NOTICE_ROW,
    BODY_ROW,
    NARROWEST_FIGURE = 8,
    NARROWEST_LABEL = 16,
    TABLES_OF_A_FUNCTION = 3,
    ROWS_ROUND_A_TABLE = 2, /* its headings, and a blank one */
};

static int body_end(void)
{
    return LINES - 1;
}

static void draw_status(const EsTop *top)
{
    const EsRecording *total = es_top_total(top);
    guint probed, stock;
    es_session_count(top->session, &probed, &stock);
    g_autoptr(GString) text = g_string_new(NULL);
    if (top->focus.process)
        g_string_printf(text, "  Only PID %u of %s", es_pid_of(top->focus.process),
                        top->focus.service);
    else if (top->focus.service)
        g_string_printf(text, "  Only %s", top->focus.service);
    else if (!top->has_ended)
        g_string_printf(text, "  %u interpreter%s, %u with probes", probed + stock,
                        probed + stock == 1 ? "" : "s", probed);
    if (total)
        g_string_append_printf(text, "  %s for %s", top->tab->derive ? "sampled" : "counted",
                               es_show_duration(total->duration_ns).text);
    int x = es_terminal_put(STATUS_ROW, 0, ES_STYLE_STRONG, "evalsnoop top");
    x = es_terminal_put(STATUS_ROW, x, ES_STYLE_PLAIN, text->str);
    if (top->has_ended || top->is_paused)
        es_terminal_put(STATUS_ROW, x, ES_STYLE_WARNING,
                        top->has_ended ? "  The target has ended" : "  Paused");
}

static void draw_tabs(const EsTop *top)
{
    int x = 0;
    for (guint i = 0; i < es_tab_count; i++) {
        gboolean is_current = &es_tabs[i] == top->tab;
        g_autofree char *text =
            g_strdup_printf(is_current ? "[%u %s]" : " %u %s ", i + 1, es_tabs[i].title);
        x = es_terminal_put(TABS_ROW, x, is_current ? ES_STYLE_CURRENT : ES_STYLE_PLAIN, text);
    }
}

static void draw_notice(const EsTop *top)
{
    const EsRecording *total = es_top_total(top);
    g_autoptr(GString) text = g_string_new(NULL);
    for (GTreeNode *at = total ? g_tree_node_first(total->lost) : NULL; at;
         at = g_tree_node_next(at))
        g_string_append_printf(text, "%s %s %s",
                               text->len ? "," : "Lost:", (const char *)g_tree_node_key(at),
                               es_show_count(*(const guint64 *)g_tree_node_value(at)).text);
    guint probed, stock;
    es_session_count(top->session, &probed, &stock);
    if (text->len)
        es_terminal_put(NOTICE_ROW, 0, ES_STYLE_WARNING, text->str);
    else if (total && es_recording_note(total))
        es_terminal_put(NOTICE_ROW, 0, ES_STYLE_PLAIN, es_recording_note(total));
    else if (stock && !probed && !top->injects && !top->tab->with_probes &&
             !es_session_has_only_pypy(top->session))
        es_terminal_put(
            NOTICE_ROW, 0, ES_STYLE_PLAIN,
            "With --inject, the other tabs count calls, opcodes, allocations and the GC.");
}

/* Lines that are too long are broken between words. */
static void draw_text(int y, const char *text)
{
    g_auto(GStrv) paragraphs = g_strsplit(text, "\n", 0);
    for (char **paragraph = paragraphs; *paragraph && y < body_end(); paragraph++, y++) {
        g_auto(GStrv) words = g_strsplit(*paragraph, " ", 0);
        int x = 0;
        for (char **word = words; *word; word++) {
            if (x && x + (int)es_text_width(*word) > COLS) {
                x = 0;
                y++;
            }
            if (y < body_end())
                x = es_terminal_put(y, x, ES_STYLE_PLAIN, *word) + 1;
        }
    }
}

static void draw_cells(int y, EsStyle style, const char *const *cells, const int *widths,
                       const char *label)
{
    es_terminal_fill(y, style);
    int x = 0;
    for (guint i = 0; widths[i]; i++) {
        es_terminal_put(y, x + widths[i] - (int)es_text_width(cells[i]), style, cells[i]);
        x += widths[i] + 1;
    }
    es_terminal_put(y, x + 1, style, label);
}

/* On a narrow screen the last figures give way to the labels. */
static void measure(const EsTop *top, guint first, guint end, int *widths)
{
    int used = 0;
    for (guint f = 0; top->tab->figures[f].heading; f++) {
        int width = MAX(NARROWEST_FIGURE, (int)strlen(top->tab->figures[f].heading) + 1);
        for (guint i = first; i < end; i++)
            width = MAX(width,
                        (int)es_text_width(((const EsLine *)top->shown->pdata[i])->texts[f].text));
        used += width + 1;
        if (f && used + NARROWEST_LABEL > COLS)
            return;
        widths[f] = width;
    }
}

static void draw_list(const EsTop *top)
{
    guint room = MAX(body_end() - BODY_ROW - 1, 1);
    guint first = top->cursor / room * room, end = MIN(first + room, top->shown->len);
    int widths[ES_MAX_FIGURES + 1] = {0};
    measure(top, first, end, widths);

    const char *cells[ES_MAX_FIGURES] = {NULL};
    g_autofree char *sorted = g_strconcat("*", top->tab->figures[top->sort].heading, NULL);
    for (guint f = 0; f < ES_MAX_FIGURES; f++)
        cells[f] = f == top->sort ? sorted : top->tab->figures[f].heading;
    draw_cells(BODY_ROW, ES_STYLE_HEADING, cells, widths, top->tab->subject);
    for (guint i = first; i < end; i++) {
        const EsLine *line = top->shown->pdata[i];
        for (guint f = 0; f < ES_MAX_FIGURES; f++)
            cells[f] = line->texts[f].text;
        gboolean is_service = line->focus.service && !line->focus.process;
        EsStyle style = is_service ? ES_STYLE_STRONG : ES_STYLE_PLAIN;
        g_autofree char *label = g_strconcat(line->group ? "  " : "", line->label, NULL);
        draw_cells(BODY_ROW + 1 + (int)(i - first), i == top->cursor ? ES_STYLE_CURRENT : style,
                   cells, widths, label);
    }
    if (!end)
        draw_text(BODY_ROW + 2, top->lines->len ? "No row passes the filter." : "Nothing yet.");
}

/* Returns whether all of it fits. */
static gboolean draw_histogram(int y, const EsLine *line)
{
    g_autofree char *text = NULL;
    size_t size;
    FILE *memory = open_memstream(&text, &size);
    es_print_histogram(line->histogram, memory);
    fclose(memory);
    g_auto(GStrv) rows = g_strsplit(g_strchomp(text), "\n", 0);
    /* If it is too tall, the empty rows go first. */
    gboolean is_tall = y + (int)g_strv_length(rows) > body_end();
    for (char **row = rows; *row; row++) {
        if (is_tall && g_str_has_suffix(g_strchomp(*row), " 0"))
            continue;
        if (y >= body_end())
            return FALSE;
        es_terminal_put(y++, 0, ES_STYLE_PLAIN, *row);
    }
    return TRUE;
}

/* Returns the row after it. */
static int draw_function(int y, const EsTop *top)
{
    guint rows = MAX((body_end() - y + 1) / TABLES_OF_A_FUNCTION - ROWS_ROUND_A_TABLE, 1);
    g_autofree char *text = es_function_view_text(top->function, top->feed, rows, COLS);
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    for (char **line = lines; *line && line[1] && y < body_end(); line++)
        es_terminal_put(y++, 0, ES_STYLE_PLAIN, *line);
    return y;
}

static void draw_details(const EsTop *top, const EsLine *line)
{
    es_terminal_put(BODY_ROW, 0, ES_STYLE_STRONG, line->label);
    gboolean has_tables = top->function && !(top->function->is_scrolled && line->histogram);
    int y = has_tables ? draw_function(BODY_ROW + 1, top) : BODY_ROW + 1;
    if (line->histogram && !draw_histogram(y, line) && has_tables) {
        es_terminal_fill(body_end() - 1, ES_STYLE_PLAIN);
        es_terminal_put(body_end() - 1, 0, ES_STYLE_WARNING, "Down shows the whole histogram.");
    }
}

static void draw_refusal(const EsTop *top, const GError *error)
{
    g_autofree char *text = top->tab->with_probes && !top->failure
                                ? g_strdup_printf("With probes, this tab would show %s.\n\n%s",
                                                  top->tab->with_probes, error->message)
                                : g_strdup(error->message);
    draw_text(BODY_ROW, text);
}

static void draw_footer(const EsTop *top)
{
    int y = body_end();
    es_terminal_fill(y, ES_STYLE_PLAIN);
    if (top->message) {
        es_terminal_put(y, 0, ES_STYLE_WARNING, top->message);
    } else if (top->mode == ES_TOP_FILTERING || (top->mode == ES_TOP_LIST && top->filter->len)) {
        int x = es_terminal_put(y, 0, ES_STYLE_STRONG, "Filter: ");
        x = es_terminal_put(y, x, ES_STYLE_PLAIN, top->filter->str);
        es_terminal_put(y, x, ES_STYLE_PLAIN,
                        top->mode == ES_TOP_FILTERING ? "_" : "   (Esc clears it)");
    } else {
        int x = es_terminal_put(y, 0, ES_STYLE_PLAIN,
                                top->mode == ES_TOP_LIST ? "s sort  / filter  Enter open  " : "");
        if (top->mode != ES_TOP_LIST || top->focus.service)
            x = es_terminal_put(y, x, ES_STYLE_PLAIN, "Esc back  ");
        es_terminal_put(y, x, ES_STYLE_PLAIN, "Space pause  w save  ? help  q quit");
    }
}

void es_top_draw(const EsTop *top)
{
    const GError *refusal = top->failure;
    const EsCapture *capture = top->feed ? top->feed->capture : NULL;
    if (capture && !es_capture_traced(capture))
        refusal = es_capture_refusal(capture);
    erase();
    draw_status(top);
    draw_tabs(top);
    draw_notice(top);
    if (top->mode == ES_TOP_HELP)
        draw_text(BODY_ROW, es_top_key_help);
    else if (refusal)
        draw_refusal(top, refusal);
    else if (top->mode == ES_TOP_DETAILS && es_top_line(top))
        draw_details(top, es_top_line(top));
    else
        draw_list(top);
    draw_footer(top);
    refresh();
}
