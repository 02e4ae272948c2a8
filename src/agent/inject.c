/* An injection stops the process for a moment, copies the bootstrap into it, and queues that as a
 * pending call. No thread is diverted: the interpreter runs the call at a point of its own
 * choosing, and the bootstrap then asks for the agent through a memfd.
 *
 * Each step acts on what it finds in the process, not on what the last one did. So two loaders can
 * share one queued call, and one can carry on where another was killed. */
#include "agent/inject.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/syscall.h>

#include "agent/bootstrap.h"
#include "agent/files.h"
#include "agent/handover.h"
#include "agent/stop.h"
#include "base/error.h"
#include "base/fd.h"
#include "target/arch.h"
#include "target/process/proc.h"

enum {
    FIRST_PAUSE_US = 5000, /* between stops; it doubles each time */
    MEMFD_PATIENCE_US = 500000,
    MAX_ATTEMPTS = 5,
    /* Another loader's stop looks like a debugger, and a fork can catch the queue half changed. */
    MAX_SETBACKS = 8,
};

struct EsInjection {
    guint pid;
    EsInterpreter interpreter;
    GBytes *agent;
    void (*before_load)(const EsImage *agent, void *context);
    void *context;

    EsCallQueue queue;
    EsBootstrap *bootstrap; /* NULL until the interpreter has started */
    EsPendingCall call;
    int memfd;

    EsInjectionState state;
    GError *failure;
    const char *awaited;
    gboolean was_queued, is_announced;
    gint64 taken_us; /* when the call was first seen to have left the queue, or 0 */
    gint64 next_stop_us, pause_us;
    guint attempts, setbacks;
};

EsInjection *es_injection_new(guint pid, const EsInterpreter *interpreter,
                              void (*before_load)(const EsImage *agent, void *context),
                              void *context, GError **error)
{
    const EsImage *image = interpreter->image;
    int memory = es_agent_suits(image, error) ? es_proc_open_memory(pid, O_RDWR, error) : -1;
    if (memory < 0)
        return NULL;
    EsInjection *injection = g_new(EsInjection, 1);
    *injection = (EsInjection){
        .pid = pid,
        .interpreter = {es_image_ref(image), interpreter->bias},
        .agent = es_agent_contents(image),
        .before_load = before_load,
        .context = context,
        .queue = {memory, es_layout_of(image, NULL), interpreter->bias + image->cpython_runtime},
        .call.argument = es_proc_inner_pid(pid),
        .memfd = -1,
        .awaited = "its interpreter has not started",
        .pause_us = FIRST_PAUSE_US,
    };
    return injection;
}

/* Returns FALSE, with the failure set if the queue will never take the call. */
static gboolean check_queue(EsInjection *injection, EsQueueState state)
{
    if (state == ES_QUEUE_CLOSED)
        return es_fail(&injection->failure, NULL, "the interpreter of process %u is shutting down",
                       injection->pid);
    if (state == ES_QUEUE_STRANGE && ++injection->setbacks >= MAX_SETBACKS)
        return es_fail(&injection->failure, ES_PREPARE_HINT,
                       "the pending calls of process %u are not laid out as in %s", injection->pid,
                       injection->interpreter.image->runtime);
    if (state != ES_QUEUE_OPEN && !injection->was_queued)
        injection->awaited = "its interpreter cannot take a pending call yet";
    return state == ES_QUEUE_OPEN;
}

static gboolean push(EsInjection *injection)
{
    const EsCallQueue *queue = &injection->queue;
    injection->call.function =
        es_bootstrap_install(injection->bootstrap, queue, &injection->failure);
    injection->was_queued =
        injection->call.function && (es_call_queue_holds(queue, &injection->call) ||
                                     es_call_queue_push(queue, &injection->call));
    injection->pause_us = FIRST_PAUSE_US;
    return injection->was_queued;
}

/* The process is stopped during this. Its threads can overwrite the signal with a value that they
 * had worked out before, so it is repeated for as long as the call is queued. */
static void queue_call(void *data)
{
    EsInjection *injection = data;
    EsCallQueue *queue = &injection->queue;
    if (!check_queue(injection, es_call_queue_inspect(queue)) ||
        !(injection->was_queued ? es_call_queue_holds(queue, &injection->call) : push(injection)))
        return;
    injection->setbacks = 0;
    es_call_queue_signal(queue);
    /* A main thread that waits for a lock or a thread then runs the call, and waits again. */
    es_arch_interrupt_futex_wait(injection->pid);
}

/* The child of a vfork runs in the memory of its parent, whose threads would not be stopped. */
static gboolean borrows_memory(guint pid)
{
    EsProcStat stat;
    return es_proc_stat(pid, &stat) && syscall(SYS_kcmp, pid, stat.parent, KCMP_VM, 0, 0) == 0;
}

static const char *why_not_run(const EsInjection *injection)
{
    if (es_proc_thread_state(injection->pid, injection->pid) == 'T')
        return "it is stopped, and must be continued";
    return injection->interpreter.image->cpython_version < 0x030c0000
               ? "its main thread is blocked or in native code, and must run some Python code"
               : "its threads are blocked or in native code, and one must run some Python code";
}

/* The libraries of a process are all in place only once its interpreter has started. One that is in
 * the middle of an exec seems to have none, so the first failures are not believed. */
static gboolean survey(EsInjection *injection)
{
    if (injection->bootstrap || !check_queue(injection, es_call_queue_inspect(&injection->queue)))
        return injection->bootstrap != NULL;
    g_autoptr(GError) error = NULL;
    injection->bootstrap = es_bootstrap_new(injection->pid, &injection->interpreter, &error);
    if (error && ++injection->setbacks >= MAX_SETBACKS)
        injection->failure = g_steal_pointer(&error);
    return injection->bootstrap != NULL;
}

static void stop(EsInjection *injection)
{
    const char *obstacle = why_not_run(injection); /* just after a stop, the state would mislead */
    EsStopResult result = es_while_stopped(injection->pid, queue_call, injection);
    if (injection->was_queued)
        injection->awaited = obstacle;
    else if (result == ES_STOP_SLOW)
        injection->awaited = "one of its threads is in a system call that cannot be interrupted";
    else if (result == ES_STOP_REFUSED && ++injection->setbacks >= MAX_SETBACKS)
        es_explain_refused_stop(injection->pid, &injection->failure);
}

static void stop_if_due(EsInjection *injection)
{
    if (g_get_monotonic_time() < injection->next_stop_us ||
        es_call_queue_inspect(&injection->queue) == ES_QUEUE_UNBORN ||
        borrows_memory(injection->pid))
        return;
    /* While the process serves another loader's call, it would not get to this one's. */
    injection->memfd = es_handover_open(injection->pid);
    if (injection->memfd < 0 && survey(injection))
        stop(injection);
    injection->next_stop_us = g_get_monotonic_time() + injection->pause_us;
    injection->pause_us *= 2;
}

static void try_again(EsInjection *injection)
{
    if (++injection->attempts == MAX_ATTEMPTS)
        es_set_error(&injection->failure, ES_ERROR_FAILED,
                     "check its limit on open files, and that it may call memfd_create()",
                     "process %u did not take the agent", injection->pid);
    injection->was_queued = injection->is_announced = FALSE;
    injection->taken_us = injection->next_stop_us = 0;
    injection->pause_us = FIRST_PAUSE_US;
}

static void announce(EsInjection *injection, int memfd)
{
    const EsImage *agent =
        injection->before_load && !injection->is_announced ? es_handover_image(memfd) : NULL;
    if (agent)
        injection->before_load(agent, injection->context);
    injection->is_announced = TRUE;
}

static void hand_over(EsInjection *injection)
{
    injection->awaited = "it is loading the agent";
    switch (es_handover_state(injection->memfd, injection->pid, &injection->failure)) {
    case ES_HANDOVER_EMPTY:
        if (!es_handover_fill(injection->memfd, injection->agent, &injection->failure))
            break;
        announce(injection, injection->memfd);
        es_handover_release(injection->memfd);
        break;
    case ES_HANDOVER_LOADED:
        announce(injection, injection->memfd);
        injection->state = ES_INJECTION_LOADED;
        break;
    case ES_HANDOVER_ABANDONED:
        close(g_steal_fd(&injection->memfd));
        try_again(injection);
        break;
    default:
        break;
    }
}

/* The call has left the queue. Another loader may have served it already. */
static void await_memfd(EsInjection *injection)
{
    gint64 now = g_get_monotonic_time();
    injection->taken_us = injection->taken_us ? injection->taken_us : now;
    injection->memfd = es_handover_open(injection->pid);
    if (injection->memfd >= 0)
        return;
    g_auto(EsFd) loaded = es_handover_open_loaded(injection->pid);
    if (loaded >= 0) {
        announce(injection, loaded);
        injection->state = ES_INJECTION_LOADED;
    } else if (now > injection->taken_us + MEMFD_PATIENCE_US) {
        try_again(injection);
    }
}

/* Memory that is not mapped yet gives an error. Only memory that is gone reads as empty. */
static gboolean is_alive(const EsInjection *injection)
{
    char byte;
    return pread(injection->queue.memory, &byte, sizeof byte, (off_t)injection->queue.runtime) != 0;
}

static void advance(EsInjection *injection)
{
    if (injection->bootstrap)
        es_bootstrap_renew(injection->bootstrap, injection->queue.memory);
    if (injection->memfd < 0) {
        if (injection->was_queued &&
            (injection->taken_us || !es_call_queue_holds(&injection->queue, &injection->call)))
            await_memfd(injection);
        else
            stop_if_due(injection);
    }
    if (injection->memfd >= 0)
        hand_over(injection);
}

EsInjectionState es_injection_step(EsInjection *injection, GError **error)
{
    if (injection->state == ES_INJECTION_WAITING) {
        if (injection->memfd >= 0 || is_alive(injection))
            advance(injection);
        if (injection->state == ES_INJECTION_WAITING && !is_alive(injection)) {
            g_clear_error(&injection->failure);
            es_set_error(&injection->failure, ES_ERROR_FAILED, NULL,
                         "process %u ended, or ran another program, before it loaded the agent",
                         injection->pid);
        }
    }
    if (injection->failure) {
        injection->state = ES_INJECTION_FAILED;
        g_propagate_error(error, g_error_copy(injection->failure));
    }
    return injection->state;
}

const char *es_injection_awaited(const EsInjection *injection)
{
    return injection->awaited;
}

void es_injection_free(EsInjection *injection)
{
    if (injection->bootstrap) {
        es_bootstrap_cancel(injection->bootstrap, injection->queue.memory);
        es_bootstrap_free(injection->bootstrap);
    }
    if (injection->memfd >= 0)
        close(injection->memfd);
    close(injection->queue.memory);
    es_image_unref((gpointer)injection->interpreter.image);
    g_bytes_unref(injection->agent);
    g_clear_error(&injection->failure);
    g_free(injection);
}
