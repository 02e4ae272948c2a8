#include "base/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/error.h"

enum {
    READER_PATIENCE_MS = 1000,
    SIGNALLED_STATUS = 128, /* plus the signal's number, as in a shell */
};

static int doorbell; /* an eventfd that the main loop watches */
static pid_t launched;
static atomic_int output = -1;
static atomic_int unshared; /* a signal that was sent to us alone */
static atomic_bool was_asked, is_output_finished;

static gboolean is_stalled(int fd)
{
    return fd >= 0 && poll(&(struct pollfd){fd, POLLOUT}, 1, READER_PATIENCE_MS) == 0;
}

static void give_up_if_stalled(int number)
{
    static const char note[] = "evalsnoop: nothing reads the output, so the rest of it is lost\n";
    /* Messages alone are not worth the report. A write that waits starts again on the new file. */
    int nowhere = is_stalled(STDERR_FILENO) ? open("/dev/null", O_WRONLY | O_CLOEXEC) : -1;
    if (nowhere >= 0) {
        dup2(nowhere, STDERR_FILENO);
        close(nowhere);
    }
    if (!is_stalled(output))
        return;
    G_GNUC_UNUSED gssize written = write(STDERR_FILENO, note, sizeof note - 1);
    es_signals_pass_on();
    _exit(SIGNALLED_STATUS + number);
}

static void on_signal(int number, siginfo_t *info, void *unused)
{
    int code = errno;
    if (number != SIGCHLD) {
        unshared = info->si_code == SI_KERNEL ? 0 : number;
        if (atomic_exchange(&was_asked, TRUE) && !is_output_finished)
            give_up_if_stalled(number);
    }
    eventfd_write(doorbell, 1);
    errno = code;
}

static gboolean on_doorbell(int fd, GIOCondition condition, gpointer unused)
{
    eventfd_read(fd, &(eventfd_t){0});
    return G_SOURCE_CONTINUE;
}

gboolean es_signals_catch(pid_t command, GError **error)
{
    doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (doorbell < 0)
        return es_fail(error, "check the limits on open files and memory",
                       "cannot wait for signals: %s", g_strerror(errno));
    g_unix_fd_add(doorbell, G_IO_IN, on_doorbell, NULL);
    launched = command;

    struct sigaction hangup,
        action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigset_t *caught = &action.sa_mask;
    sigemptyset(caught);
    sigaddset(caught, SIGINT);
    sigaddset(caught, SIGTERM);
    sigaddset(caught, SIGCHLD);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as by nohup */
        sigaddset(caught, SIGHUP);
    for (int number = 1; number < SIGRTMIN; number++)
        if (sigismember(caught, number) == 1)
            sigaction(number, &action, NULL);
    sigprocmask(SIG_UNBLOCK, caught, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return TRUE;
}

void es_signals_watch_output(int fd)
{
    output = fd;
}

void es_signals_forget_output(int fd)
{
    atomic_compare_exchange_strong(&output, &fd, -1);
}

gboolean es_signals_ask_to_stop(void)
{
    return was_asked;
}

void es_signals_pass_on(void)
{
    int number = atomic_exchange(&unshared, 0);
    if (number && launched)
        kill(launched, number);
}

void es_signals_finish_output(void)
{
    is_output_finished = TRUE;
}
