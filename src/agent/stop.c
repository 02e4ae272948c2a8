/* Each stop has a thread of its own as the tracer, which neither waits for its tracees nor detaches
 * from them. It just ends, and the kernel lets them go. That is the only way to let go of a thread
 * that has not stopped yet. It also leaves each signal that a thread was about to take in place,
 * keeps a process stopped that job control had stopped, and reaps none of our own children. Being
 * killed therefore has the same effect on the process as finishing. */
#include "agent/stop.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/error.h"
#include "target/process/proc.h"

enum {
    PATIENCE_US = 200000,
    POLL_US = 20,
    LINKS_OF_EMPTY_FOLDER = 2,
};

typedef struct {
    guint pid;
    const char *tasks; /* the folder in /proc */
    void (*action)(void *context);
    void *context;
    EsStopResult result;
} Stop;

static guint next_thread(GDir *tasks)
{
    const char *name = tasks ? g_dir_read_name(tasks) : NULL;
    return name ? strtoul(name, NULL, 10) : 0;
}

static gboolean has_ended(guint pid, guint tid)
{
    char state = es_proc_thread_state(pid, tid);
    return state == 'Z' || state == 'X' || !state;
}

static gboolean seize_new_threads(const Stop *stop, GHashTable *seized)
{
    g_autoptr(GDir) tasks = g_dir_open(stop->tasks, 0, NULL);
    for (guint tid; (tid = next_thread(tasks));) {
        if (g_hash_table_contains(seized, GUINT_TO_POINTER(tid)))
            continue;
        if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) == 0) {
            ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
            g_hash_table_add(seized, GUINT_TO_POINTER(tid));
        } else if (errno != ESRCH && !has_ended(stop->pid, tid)) {
            return FALSE;
        }
    }
    return g_hash_table_size(seized) > 0;
}

/* A request succeeds only for a thread that is stopped. */
static gboolean is_running(gpointer tid, gpointer unused, gpointer data)
{
    const Stop *stop = data;
    unsigned long message;
    return ptrace(PTRACE_GETEVENTMSG, GPOINTER_TO_UINT(tid), NULL, &message) != 0 &&
           es_proc_thread_state(stop->pid, GPOINTER_TO_UINT(tid)) != 'Z';
}

/* A listing can miss threads while others come and go, but the folder has a link for each. */
static gboolean is_all_stopped(Stop *stop, GHashTable *seized)
{
    struct stat tasks;
    return !g_hash_table_find(seized, is_running, stop) && stat(stop->tasks, &tasks) == 0 &&
           tasks.st_nlink == LINKS_OF_EMPTY_FOLDER + g_hash_table_size(seized);
}

static void *trace(void *data)
{
    Stop *stop = data;
    g_autoptr(GHashTable) seized = g_hash_table_new(NULL, NULL);
    for (gint64 deadline = g_get_monotonic_time() + PATIENCE_US;; g_usleep(POLL_US)) {
        if (!seize_new_threads(stop, seized)) {
            stop->result = ES_STOP_REFUSED;
            return NULL;
        }
        if (is_all_stopped(stop, seized))
            break;
        if (g_get_monotonic_time() > deadline)
            return NULL;
    }
    stop->action(stop->context);
    stop->result = ES_STOP_DONE;
    return NULL;
}

/* A thread that calls exec waits until the others are reaped, and holds a lock meanwhile for which
 * the tracer may be waiting in turn. */
static void reap_ended_threads(const Stop *stop)
{
    g_autoptr(GDir) tasks = g_dir_open(stop->tasks, 0, NULL);
    for (guint tid; (tid = next_thread(tasks));)
        if (tid != stop->pid && es_proc_thread_state(stop->pid, tid) == 'Z')
            waitpid((pid_t)tid, NULL, WNOHANG | __WALL);
}

static gboolean join_in_time(pthread_t thread)
{
    gint64 deadline = g_get_real_time() + PATIENCE_US;
    struct timespec until = {deadline / G_USEC_PER_SEC, deadline % G_USEC_PER_SEC * 1000};
    return pthread_timedjoin_np(thread, NULL, &until) == 0;
}

EsStopResult es_while_stopped(guint pid, void (*action)(void *context), void *context)
{
    g_autofree char *tasks = g_strdup_printf("/proc/%u/task", pid);
    Stop stop = {pid, tasks, action, context, ES_STOP_SLOW};
    pthread_t tracer;
    /* Ctrl-Z must not suspend this process while it holds the other. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    if (pthread_create(&tracer, NULL, trace, &stop) == 0)
        while (!join_in_time(tracer))
            reap_ended_threads(&stop);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return stop.result;
}

static guint tracer_of(guint pid)
{
    static const char label[] = "\nTracerPid:";
    g_autofree char *folder = g_strdup_printf("/proc/%u/task", pid);
    g_autoptr(GDir) tasks = g_dir_open(folder, 0, NULL);
    guint tracer = 0;
    for (guint tid; !tracer && (tid = next_thread(tasks));) {
        g_autofree char *path = g_strdup_printf("%s/%u/status", folder, tid);
        g_autofree char *status = NULL;
        const char *line =
            g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, label) : NULL;
        tracer = line ? strtoul(line + strlen(label), NULL, 10) : 0;
    }
    return tracer;
}

gboolean es_explain_refused_stop(guint pid, GError **error)
{
    guint tracer = tracer_of(pid);
    if (tracer)
        return es_fail(error, "detach that debugger or tracer, and try again",
                       "process %u is already being traced by process %u", pid, tracer);
    return es_fail(error,
                   "--inject needs CAP_SYS_PTRACE, and kernel.yama.ptrace_scope below 3; "
                   "`evalsnoop prepare` needs neither",
                   "process %u may not be stopped with ptrace", pid);
}
