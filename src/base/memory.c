#include "base/memory.h"

#include <errno.h>
#include <jansson.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

static const char *volatile draft;

/* It must not allocate, and may run in a signal handler. */
static G_GNUC_NORETURN void give_up(void)
{
    static const char message[] = "evalsnoop: out of memory\n"
                                  "hint: raise the limit on its memory, such as `ulimit -v`, or "
                                  "give it less data at a time\n";
    if (draft)
        unlink(draft);
    G_GNUC_UNUSED gssize written = write(STDERR_FILENO, message, sizeof message - 1);
    _exit(ES_ERROR_FAILED);
}

static void on_fatal_message(const char *domain, GLogLevelFlags level, const char *message,
                             gpointer unused)
{
    if (strstr(message, "failed to allocate") || strstr(message, "out of memory"))
        give_up();
    g_log_default_handler(domain, level, message, NULL);
}

/* GLib aborts without logging if it has no memory for the message either. */
static void on_abort(int number)
{
    if (errno == ENOMEM)
        give_up();
    signal(number, SIG_DFL);
    raise(number);
}

void es_memory_watch(void)
{
    const GLogLevelFlags fatal = G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL | G_LOG_FLAG_RECURSION;
    g_log_set_handler("GLib", fatal, on_fatal_message, NULL);
    g_log_set_handler(NULL, fatal, on_fatal_message, NULL);
    /* A launched command must inherit an ignored signal as ignored. */
    if (signal(SIGABRT, on_abort) == SIG_IGN)
        signal(SIGABRT, SIG_IGN);
    /* Otherwise Jansson would report the text that it was reading as damaged. */
    json_set_alloc_funcs(g_malloc, g_free);
}

void es_memory_note_draft(const char *path)
{
    draft = path;
}
