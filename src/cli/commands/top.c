#include <glib-unix.h>

#include "base/units.h"
#include "cli/resident.h"
#include "sources/probes/probes.h"
#include "top/keys.h"
#include "top/screen.h"
#include "top/terminal.h"

static const EsOption top_options[] = {
    {"interval", 'i', ES_OPTION_DURATION, "TIME", "refresh each TIME", "1s", 100 * ES_MILLISECOND},
    {"frequency", 'F', ES_OPTION_NUMBER, "HZ", "samples a second on each CPU", "99", 1, 20000},
    {NULL},
};

typedef struct {
    EsTop top;
    guint keys, resizes, timer; /* sources, while the terminal is open */
} Live;

static gboolean on_keys(int fd, GIOCondition condition, gpointer top)
{
    if (condition & (G_IO_HUP | G_IO_ERR)) {
        ((EsTop *)top)->has_quit = TRUE;
    } else {
        es_top_read_keys(top);
        es_top_draw(top);
    }
    return G_SOURCE_CONTINUE;
}

static gboolean on_resize(gpointer top)
{
    es_terminal_resize();
    es_top_draw(top);
    return G_SOURCE_CONTINUE;
}

static gboolean on_timer(gpointer context)
{
    EsTop *top = context;
    if (!top->is_paused)
        es_top_update(top, FALSE);
    es_top_draw(top);
    return G_SOURCE_CONTINUE;
}

static gboolean prepare(EsSession *session, void *context, GError **error)
{
    EsTop *top = &((Live *)context)->top;
    top->session = session;
    es_top_open(top, &es_tabs[0]);
    if (!top->failure)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&top->failure));
    return FALSE;
}

static gboolean start(void *context, GError **error)
{
    Live *live = context;
    guint64 interval = es_options_number(live->top.options, "interval") / ES_MILLISECOND;
    /* First, or ncurses would take the signal for itself. */
    live->resizes = g_unix_signal_add(SIGWINCH, on_resize, &live->top);
    es_terminal_open();
    live->keys = g_unix_fd_add(STDIN_FILENO, G_IO_IN | G_IO_HUP | G_IO_ERR, on_keys, &live->top);
    live->timer = g_timeout_add(MIN(interval, G_MAXINT), on_timer, &live->top);
    es_top_draw(&live->top);
    return TRUE;
}

/* When the target ends, its last figures stay on the screen. */
static gboolean goes_on(void *context, gboolean has_target)
{
    EsTop *top = &((Live *)context)->top;
    if (!has_target && !top->has_ended) {
        top->has_ended = TRUE;
        es_top_update(top, TRUE);
        es_top_draw(top);
    }
    return !top->has_quit;
}

static void finish(void *context)
{
    Live *live = context;
    if (live->timer) {
        g_source_remove(live->timer);
        g_source_remove(live->keys);
        g_source_remove(live->resizes);
        es_terminal_close();
    }
    es_top_close(&live->top);
    g_free(live->top.message);
}

static int run(const EsVerb *verb, const EsOptions *options, GError **error)
{
    static const EsRunHooks hooks = {
        .prepare = prepare, .start = start, .goes_on = goes_on, .finish = finish};
    if (!es_check_target(verb->name, options, error) || !es_terminal_check(error))
        return -1;
    g_autoptr(GString) filter = g_string_new(NULL);
    Live live = {{.options = options, .filter = filter}};
    return es_resident_run(verb, options, FALSE, &hooks, &live, error);
}

const EsVerb es_verb_top = {
    .name = "top",
    .place = 70,
    .summary = "a live view of every interpreter, or of the chosen ones",
    .operands = "[-p PID | --cgroup PATH | --all | -- COMMAND [ARG...]]",
    .examples = "  sudo evalsnoop top\n"
                "  sudo evalsnoop top -p 1234 -f 'shop/*.py:*'\n",
    .run = run,
    .options = {top_options, es_function_options, es_probe_options},
    .is_resident = TRUE,
};
