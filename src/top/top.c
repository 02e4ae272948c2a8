#include "top/top.h"

#include <glib-unix.h>

#include "base/units.h"
#include "top/keys.h"
#include "top/screen.h"
#include "top/terminal.h"

typedef struct {
    EsTop top;
    guint64 refresh_ns;
    guint keys, resizes, timer; /* GLib's ids for them, while the terminal is open */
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
    guint64 interval = live->refresh_ns / ES_MILLISECOND;
    /* This comes first, or ncurses would take the signal for itself. */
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

int es_top_run(const EsRun *run, const EsTopConfig *config, GError **error)
{
    static const EsRunHooks hooks = {
        .prepare = prepare, .start = start, .goes_on = goes_on, .finish = finish};
    if (!es_terminal_check(error))
        return -1;
    g_autoptr(GString) filter = g_string_new(NULL);
    Live live = {{.tuning = &config->tuning, .injects = run->scope.inject, .filter = filter},
                 config->refresh_ns};
    return es_run(run, &hooks, &live, error);
}
