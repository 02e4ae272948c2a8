#include "base/signals.h"

#include <errno.h>
#include <glib-unix.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"

/* A command that has not stopped this long after a suspending signal must have handled it, as
 * gunicorn does SIGTTIN. */
#define FOLLOW_SUSPENSION_NS (2 * ES_SECOND)

static int wakeup_fd; /* an eventfd by which the handler wakes the main loop */
static gboolean has_launched;
static struct sigaction inherited[NSIG];
static atomic_bool was_asked, was_caught[NSIG];
static atomic_int repeat, suspension;
static _Atomic guint64 suspension_ns;

gboolean es_signal_ends_tracing(int number)
{
    return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

gboolean es_signal_suspends(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

static gboolean is_fault(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGTRAP || number == SIGSYS || number == SIGABRT;
}

/* Returns once we are continued. */
static void suspend(int number)
{
    struct sigaction ours;
    sigset_t just_it, before;
    sigemptyset(&just_it);
    sigaddset(&just_it, number);
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    pthread_sigmask(SIG_UNBLOCK, &just_it, &before);
    raise(number);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    sigaction(number, &ours, NULL);
}

/* A real fault must still crash us. Most recur when the handler returns; the rest are raised. */
static void crash(int number, const siginfo_t *info)
{
    sigaction(number, &inherited[number], NULL);
    if (info->si_code <= 0 || number == SIGTRAP || number == SIGSYS)
        raise(number);
}

static void on_signal(int number, siginfo_t *info, void *unused)
{
    int code = errno;
    gboolean is_from_kernel = info->si_code > 0;
    if (is_fault(number) && (is_from_kernel || info->si_pid == getpid())) {
        crash(number, info);
    } else if (es_signal_suspends(number) && is_from_kernel) {
        suspend(number);
    } else if (es_signal_suspends(number) || number == SIGCONT) {
        suspension_ns = es_now_ns();
        suspension = number == SIGCONT ? 0 : number;
    } else if (number != SIGCHLD) {
        was_caught[number] = TRUE;
        /* The kernel's SIGXCPU warns of our own limit, and SIGKILL would follow. */
        gboolean asks = !has_launched || es_signal_ends_tracing(number) ||
                        (number == SIGXCPU && is_from_kernel);
        if (asks && atomic_exchange(&was_asked, TRUE))
            repeat = number;
    }
    eventfd_write(wakeup_fd, 1);
    errno = code;
}

static gboolean on_wakeup(int fd, GIOCondition condition, gpointer unused)
{
    eventfd_read(fd, &(eventfd_t){0});
    return G_SOURCE_CONTINUE;
}

static gboolean is_to_be_caught(int number)
{
    /* A shell has its background jobs ignore some of these, but scripts still send them. */
    if (number == SIGINT || number == SIGQUIT || number == SIGTERM || number == SIGCHLD)
        return TRUE;
    if (inherited[number].sa_handler == SIG_IGN) /* as by nohup */
        return FALSE;
    if (es_signal_suspends(number) || number == SIGCONT)
        return has_launched;
    return number != SIGURG && number != SIGWINCH;
}

gboolean es_signals_catch(gboolean has_command, GError **error)
{
    wakeup_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wakeup_fd < 0)
        return es_fail(error, "check the limits on open files and memory",
                       "cannot wait for signals: %s", g_strerror(errno));
    g_unix_fd_add(wakeup_fd, G_IO_IN, on_wakeup, NULL);
    has_launched = has_command;

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigset_t caught;
    sigfillset(&action.sa_mask);
    sigemptyset(&caught);
    for (int number = 1; number < NSIG; number++)
        if (sigaction(number, NULL, &inherited[number]) == 0 && is_to_be_caught(number) &&
            sigaction(number, &action, NULL) == 0)
            sigaddset(&caught, number);
    pthread_sigmask(SIG_UNBLOCK, &caught, NULL);
    return TRUE;
}

gboolean es_signals_ask_to_stop(void)
{
    return was_asked;
}

gboolean es_signal_was_caught(int number)
{
    return was_caught[number];
}

int es_signals_take_repeat(void)
{
    return atomic_exchange(&repeat, 0);
}

void es_signals_suspend_too(void)
{
    int number = atomic_exchange(&suspension, 0);
    if (number && es_now_ns() - suspension_ns < FOLLOW_SUSPENSION_NS)
        suspend(number);
}

EsBlockedSignals es_signals_block(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    return before;
}

void es_signals_unblock(EsBlockedSignals *before)
{
    pthread_sigmask(SIG_SETMASK, before, NULL);
}
