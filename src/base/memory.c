#include "base/memory.h"

#include <errno.h>
#include <jansson.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

static const char *volatile partial_file;

/* This may run in a signal handler, and must not allocate. */
static G_GNUC_NORETURN void give_up(void)
{
    static const char message[] = "evalsnoop: out of memory\n"
                                  "hint: raise the limit on its memory, such as `ulimit -v`, or "
                                  "give it less data at a time\n";
    if (partial_file)
        unlink(partial_file);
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

/* If GLib cannot even allocate its own message, it aborts, or retries until the stack overflows. */
static void on_crash(int number)
{
    if (errno == ENOMEM)
        give_up();
    raise(number);
}

/* Only the default action is replaced. An ignored signal must stay ignored for a launched command
 * to inherit, and a sanitizer needs its own handler. */
static void catch_crash(int number)
{
    struct sigaction before,
        action = {.sa_handler = on_crash, .sa_flags = SA_ONSTACK | SA_RESETHAND};
    if (sigaction(number, NULL, &before) == 0 && before.sa_handler == SIG_DFL)
        sigaction(number, &action, NULL);
}

void es_handle_out_of_memory(void)
{
    const GLogLevelFlags fatal = G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL | G_LOG_FLAG_RECURSION;
    g_log_set_handler("GLib", fatal, on_fatal_message, NULL);
    g_log_set_handler(NULL, fatal, on_fatal_message, NULL);
    static char spare_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    catch_crash(SIGABRT);
    catch_crash(SIGSEGV);
    /* Otherwise Jansson would report the text that it was reading as damaged. */
    json_set_alloc_funcs(g_malloc, g_free);
}

void es_unlink_if_out_of_memory(const char *path)
{
    partial_file = path;
}
