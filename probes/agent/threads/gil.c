#include "agent/threads/gil.h"

#include <dlfcn.h>

#include "agent/python.h"
#include "runtime/base/system.h"

#define SIGNAL_FUNCTION "pthread_cond_signal"
#define WAIT_FUNCTION "pthread_cond_timedwait"

static int (*usual_signal)(void *condition);
static int (*usual_wait)(void *condition, void *mutex, const void *deadline);
static const struct thread_handlers *handlers;
static const char *main_gil;
/* From 3.12, an interpreter that has a GIL of its own keeps it at this offset. */
static uintptr_t offset_in_interpreter;

static EVALSNOOP_TLS const char *latest_gil;

static struct {
    uintptr_t thread;
    const char *signalled[2];
    unsigned count;
} learning;

/* Other code in the interpreter's file may signal conditions too, so no more than the address is
 * looked at until it is known to be a GIL's. */
static bool is_gil(const char *candidate)
{
    if (candidate == main_gil || candidate == latest_gil)
        return true;
    if (!offset_in_interpreter || !python_has_subinterpreters())
        return false;
    char *interpreter = python.PyInterpreterState_Head();
    while (interpreter && interpreter + offset_in_interpreter != candidate)
        interpreter = python.PyInterpreterState_Next(interpreter);
    return interpreter != NULL;
}

/* At shutdown, a daemon thread that was waiting still takes the GIL, only to drop it and stop. Its
 * state has been freed by then. */
static bool is_doomed(const char *gil)
{
    static EVALSNOOP_TLS bool is_finalizer; /* it may go on to use other states */
    const void *finalizing = LOAD(*python.finalizing);
    if (!EVALSNOOP_UNLIKELY(finalizing))
        return false;
    is_finalizer |= FIELD(const void *, gil, layout.gil_holder) == finalizing;
    return !is_finalizer && !evalsnoop_thread.lane;
}

static int on_signal(void *condition)
{
    const struct thread_handlers *report = LOAD(handlers);
    const char *if_taken = (const char *)condition - layout.gil_taken;
    const char *if_dropped = (const char *)condition - layout.gil_dropped;
    if (EVALSNOOP_UNLIKELY(!report)) {
        if (LOAD(learning.thread) == evalsnoop_thread_pointer())
            learning.signalled[learning.count++ % 2] = condition;
    } else if (if_dropped == latest_gil) {
        if (!is_doomed(if_dropped))
            report->stops(FIELD(const void *, if_dropped, layout.gil_holder));
    } else if (is_gil(if_taken) && !is_doomed(if_taken)) {
        report->runs(latest_gil = if_taken, FIELD(const void *, if_taken, layout.gil_holder));
    }
    return usual_signal(condition);
}

static int on_wait(void *condition, void *mutex, const void *deadline)
{
    const char *gil = (const char *)condition - layout.gil_dropped;
    if (is_gil(gil))
        evalsnoop_wait(gil);
    return usual_wait(condition, mutex, deadline);
}

static const char *gil_of(const void *interpreter)
{
    return FIELD(const char *, interpreter, layout.interpreter_gil);
}

static bool learn(void)
{
    STORE(learning.thread, evalsnoop_thread_pointer());
    void *state = python.PyEval_SaveThread();
    const char *gil = learning.signalled[0] - layout.gil_dropped;
    python.PyEval_RestoreThread(state);
    STORE(learning.thread, 0);
    if (learning.count != 2 || learning.signalled[1] != gil + layout.gil_taken ||
        FIELD(const void *, gil, layout.gil_holder) != state)
        return false;
    if (!layout.interpreter_gil) {
        main_gil = gil;
        return true;
    }
    const char *interpreter = python.PyInterpreterState_Main();
    main_gil = gil_of(interpreter);
    offset_in_interpreter = (uintptr_t)(main_gil - interpreter);
    return gil_of(interpreter_of(state)) == gil;
}

bool gil_find(void)
{
    /* The function has been called by now, so its slot is bound even if binding is lazy. */
    if (!module_redirect(&python.module, SIGNAL_FUNCTION, on_signal, (void **)&usual_signal))
        return false;
    if (learn())
        return true;
    gil_restore();
    return false;
}

void gil_report(const struct thread_handlers *wanted)
{
    STORE(handlers, wanted);
    /* This one may not have been called yet, and dlsym() gives its newest version. */
    usual_wait = dlsym(RTLD_DEFAULT, WAIT_FUNCTION);
    module_redirect(&python.module, WAIT_FUNCTION, on_wait, NULL);
}

void gil_restore(void)
{
    module_redirect(&python.module, SIGNAL_FUNCTION, usual_signal, NULL);
}

const void *gil_held(void)
{
    const void *interpreter = interpreter_of(cpython.current_thread());
    return latest_gil = layout.interpreter_gil ? gil_of(interpreter) : main_gil;
}

const void *gil_main(void)
{
    return main_gil;
}
