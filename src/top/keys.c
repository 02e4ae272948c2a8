#include "top/keys.h"

#include <curses.h>

enum {
    ESCAPE = 27,
    CONTROL_L = 12,
    DELETE = 127,
};

const char es_top_key_help[] =
    "1 to 7, Tab, Left, Right   choose a tab; only its probes are armed\n"
    "Up, Down, PgUp, PgDn       choose a row\n"
    "Enter                      on a function, its lines and callers; on a process\n"
    "                           or service, narrow every tab to it; or a histogram\n"
    "Esc                        go back\n"
    "s, <, >                    sort by another column\n"
    "/                          filter the rows; Esc shows them all again\n"
    "Space                      pause the display; counting goes on\n"
    "r                          count from zero\n"
    "w                          save this tab's recording, for `evalsnoop report`\n"
    "q                          quit\n"
    "\n"
    "Columns in % or /s are of the latest interval. The others are totals since\n"
    "the tab was opened. Hot and Processes are sampled; the rest are exact.";

static gboolean is_enter(wint_t key, gboolean is_special)
{
    return is_special ? key == KEY_ENTER : key == '\n' || key == '\r';
}

static void edit_filter(EsTop *top, wint_t key, gboolean is_special)
{
    GString *filter = top->filter;
    if (is_special ? key == KEY_BACKSPACE : key == DELETE || key == '\b') {
        if (filter->len)
            g_string_truncate(filter, g_utf8_prev_char(filter->str + filter->len) - filter->str);
    } else if (!is_special && g_unichar_isprint(key)) {
        g_string_append_unichar(filter, key);
    } else if (key == ESCAPE || is_enter(key, is_special)) {
        g_string_truncate(filter, key == ESCAPE ? 0 : filter->len);
        top->mode = ES_TOP_LIST;
    }
}

/* `tab` is the index of the tab that earlier keys have asked for, or -1. This and handle_letter()
 * return it as it is after this key. */
static int handle_special(EsTop *top, wint_t key, int tab)
{
    int count = (int)es_tab_count, current = tab < 0 ? (int)(top->tab - es_tabs) : tab;
    if (top->function && key != KEY_RIGHT && key != KEY_LEFT && key != KEY_BTAB) {
        top->function->is_scrolled = key == KEY_DOWN || key == KEY_NPAGE || key == KEY_END;
        return tab;
    }
    switch (key) {
    case KEY_RIGHT:
        return (current + 1) % count;
    case KEY_LEFT:
    case KEY_BTAB:
        return (current + count - 1) % count;
    case KEY_UP:
    case KEY_DOWN:
        es_top_move(top, key == KEY_UP ? -1 : 1);
        break;
    case KEY_PPAGE:
    case KEY_NPAGE:
        es_top_move(top, key == KEY_PPAGE ? -LINES / 2 : LINES / 2);
        break;
    case KEY_HOME:
        g_clear_pointer(&top->chosen, g_free);
        break;
    case KEY_END:
        es_top_move(top, G_MAXINT);
        break;
    default:
        break;
    }
    return tab;
}

static int handle_letter(EsTop *top, wint_t key, int tab)
{
    guint figures = 1;
    while (top->tab->figures[figures].heading)
        figures++;
    if (key >= '1' && key < '1' + es_tab_count)
        return tab < 0 && &es_tabs[key - '1'] == top->tab ? tab : (int)(key - '1');
    switch (key) {
    case '\t':
        return handle_special(top, KEY_RIGHT, tab);
    case 'r':
        return (int)(top->tab - es_tabs);
    case 's':
    case '>':
    case '<':
        top->sort = (top->sort + (key == '<' ? figures - 1 : 1)) % figures;
        break;
    case '/':
        es_top_set_mode(top, ES_TOP_FILTERING);
        break;
    case ESCAPE:
        es_top_leave(top);
        break;
    case ' ':
    case 'p':
        top->is_paused = !top->is_paused;
        break;
    case 'w':
        es_top_save(top);
        break;
    case '?':
    case 'h':
        es_top_set_mode(top, top->mode == ES_TOP_HELP ? ES_TOP_LIST : ES_TOP_HELP);
        break;
    case CONTROL_L:
        clearok(curscr, TRUE);
        break;
    case 'q':
        top->has_quit = TRUE;
        break;
    default:
        break;
    }
    return tab;
}

static void open_tab(EsTop *top, int tab)
{
    if (tab < 0 || top->has_quit)
        return;
    if (top->has_ended)
        top->message = g_strdup(ES_TOP_ENDED_MESSAGE);
    else
        es_top_open(top, &es_tabs[tab]);
}

/* Opening a tab starts a capture, so of several keys in a row that change the tab, only the last
 * opens one. */
void es_top_read_keys(EsTop *top)
{
    int tab = -1, result;
    for (wint_t key; (result = get_wch(&key)) != ERR;) {
        gboolean is_special = result == KEY_CODE_YES;
        if (is_special && key == KEY_RESIZE)
            continue;
        g_clear_pointer(&top->message, g_free);
        if (!is_special && key != '\t' && (key < '1' || key >= '1' + es_tab_count)) {
            open_tab(top, tab);
            tab = -1;
        }
        if (top->mode == ES_TOP_FILTERING)
            edit_filter(top, key, is_special);
        else if (is_enter(key, is_special))
            es_top_enter(top);
        else
            tab = (is_special ? handle_special : handle_letter)(top, key, tab);
        es_top_arrange(top);
    }
    open_tab(top, tab);
}
