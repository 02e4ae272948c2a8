#include "top/terminal.h"

#include <curses.h>
#include <locale.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <term.h>
#include <unistd.h>
#include <wchar.h>

#include "base/error.h"

enum {
    ESCAPE_MS = 25, /* how long an Esc may be the start of another key */
};

static int real_stderr = -1;
static gboolean is_coloured;

gboolean es_terminal_check(GError **error)
{
    const char *hint = "run it in a terminal; for a pipe or a log, use a verb with -i, as in "
                       "`evalsnoop profile --all -i 5`";
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return es_misuse(error, hint, "top needs a terminal");
    int status;
    gboolean can_draw = setupterm(NULL, STDOUT_FILENO, &status) == OK && cursor_address;
    del_curterm(cur_term); /* initscr() sets up its own */
    if (can_draw)
        return TRUE;
    return es_fail(error, "set TERM to a type that this host knows, such as xterm",
                   "top cannot draw on a terminal of type '%s'",
                   g_getenv("TERM") ? g_getenv("TERM") : "");
}

void es_terminal_open(void)
{
    int held = isatty(STDERR_FILENO) ? memfd_create("stderr", MFD_CLOEXEC) : -1;
    if (held >= 0) {
        real_stderr = dup(STDERR_FILENO);
        dup2(held, STDERR_FILENO);
        close(held);
    }
    setlocale(LC_CTYPE, "");
    /* ncurses gives the terminal back on Ctrl-Z only if nobody else handles that signal. */
    if (signal(SIGTSTP, SIG_DFL) == SIG_IGN)
        signal(SIGTSTP, SIG_IGN);
    initscr();
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_MS);
    const char *no_color = g_getenv("NO_COLOR");
    is_coloured = !(no_color && *no_color) && has_colors() && start_color() == OK &&
                  use_default_colors() == OK;
    if (is_coloured) {
        init_pair(ES_STYLE_HEADING, COLOR_CYAN, -1);
        init_pair(ES_STYLE_WARNING, COLOR_YELLOW, -1);
    }
}

void es_terminal_close(void)
{
    endwin();
    if (real_stderr < 0)
        return;
    char text[4096];
    lseek(STDERR_FILENO, 0, SEEK_SET);
    for (gssize size; (size = read(STDERR_FILENO, text, sizeof text)) > 0;)
        if (write(real_stderr, text, size) < 0)
            break;
    dup2(real_stderr, STDERR_FILENO);
    close(g_steal_fd(&real_stderr));
}

void es_terminal_resize(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        resizeterm(size.ws_row, size.ws_col);
    clearok(curscr, TRUE);
}

static void use(EsStyle style)
{
    static const attr_t attributes[] = {
        [ES_STYLE_PLAIN] = A_NORMAL,    [ES_STYLE_STRONG] = A_BOLD,  [ES_STYLE_CURRENT] = A_REVERSE,
        [ES_STYLE_HEADING] = A_REVERSE, [ES_STYLE_WARNING] = A_BOLD,
    };
    attr_set(attributes[style], is_coloured && style >= ES_STYLE_HEADING ? style : 0, NULL);
}

int es_terminal_put(int y, int x, EsStyle style, const char *text)
{
    use(style);
    for (; *text && y >= 0 && y < LINES; text = g_utf8_next_char(text)) {
        wchar_t character = (wchar_t)g_utf8_get_char(text);
        if (wcwidth(character) < 0) /* this locale cannot show it */
            character = '?';
        if (x + wcwidth(character) > COLS)
            return COLS;
        mvaddnwstr(y, x, &character, 1);
        x += wcwidth(character);
    }
    return x;
}

void es_terminal_fill(int y, EsStyle style)
{
    g_autofree char *blanks = g_strnfill(COLS, ' ');
    es_terminal_put(y, 0, style, blanks);
}
