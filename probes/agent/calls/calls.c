#include "agent/calls/calls.h"

#include <string.h>

#include "agent/calls/quick.h"
#include "agent/calls/raises.h"
#include "agent/dispatch/routes.h"
#include "agent/dispatch/stubs.h"
#include "agent/extensions.h"
#include "agent/steps/trail.h"
#include "runtime/base/system.h"

enum {
    SUSPENDED_IN_3_10 = -1,
};

EVALSNOOP_TLS bool stub_filters;

static bool is_timing(void)
{
    return routes_time_calls() && evalsnoop_thread.lane;
}

/* From 3.11 */

/* A RESUME is dispatched again after it has instrumented its code, and in 3.11 after its wrapper.
 * Up to 3.12 the frame's position shows that. Later, a new frame has that position too. */
static bool is_entered_already(const void *state, const void *frame, const uint8_t *site)
{
    if (!layout.code_instrumentation)
        return position_in(frame) == site;
    struct running_frame *top = running_top();
    if (!running_ends_with(state, frame) || position_in(frame) != site)
        return false;
    bool is_repeat = top->will_repeat && !is_outdated(top->code, state);
    top->will_repeat = false;
    return is_repeat;
}

static inline void on_enter(const void *state, const void *frame, const uint8_t *site)
{
    if (site[1] == RESUME_BEFORE_START || is_entered_already(state, frame, site))
        return;
    const void *caller = frame_below(frame);
    if (!running_ends_with(state, caller))
        running_settle(state, caller = nearest_started(caller), false);
    running_enter(frame, caller, site[1] & RESUME_PLACE_MASK);
}

/* Whether a callback of the program runs between this instruction and the frame's leaving. It is
 * timed inside the call, and may raise. In 3.11 the flag for that begins the thread's cframe. */
static bool has_callback(const void *state, uint32_t roles)
{
    return roles & ROLE_INSTRUMENTED ||
           (layout.minor == 11 && *FIELD(const uint8_t *, state, layout.thread_frame));
}

static inline void leave(const void *frame, uint32_t roles)
{
    running_leave(frame);
    if (roles & ROLE_YIELDS)
        running_yield(frame);
    else
        evalsnoop_return(frame, code_in(frame));
}

static inline void on_leave(const void *state, const void *frame, uint32_t roles)
{
    running_settle(state, frame, true);
    if (EVALSNOOP_UNLIKELY(has_callback(state, roles))) {
        if (running_ends_with(state, frame))
            running_top()->is_yielding = roles & ROLE_YIELDS;
        routes_watch_all();
        return;
    }
    leave(frame, roles);
}

static void on_other(const void *state, const void *frame, uint32_t roles)
{
    const void *started = nearest_started(frame);
    running_settle(state, started, started == frame);
    if (roles & ROLE_HANDLES && running_ends_with(state, frame))
        running_top()->is_yielding = false;
}

static void ignore_site(const uint8_t *site)
{
    *stub_ignored_entry(site) = site;
    stub_filters = true;
}

static __attribute__((noinline)) void on_event(const void *state, const void *frame, uint32_t roles,
                                               const uint8_t *site)
{
    if (raises_are_wanted)
        raises_cover_thread();
    if (roles & ROLE_TRACES)
        roles = opcode_roles[*site] & ROLE_ENTERS;
    if (!(roles & FRAME_ROLES))
        on_other(state, frame, roles);
    else if (evalsnoop_ignores(code_in(frame)))
        ignore_site(site);
    else if (roles & ROLE_ENTERS)
        on_enter(state, frame, site);
    else if (running_ends_with(state, frame) || has_started(frame))
        on_leave(state, frame, roles);
}

/* This deals with the usual events itself, also where they cannot be quick. */
__attribute__((used)) void stub_frame_event(unsigned opcode, const uint8_t *site)
{
    const void *state = cpython.current_thread(), *frame = frame_of_thread(state);
    uint32_t roles = opcode_roles[opcode];
    if (EVALSNOOP_UNLIKELY(!is_timing()))
        return;
    if (roles & ROLE_ENTERS) {
        if (running_ends_with(state, frame_below(frame)) && !evalsnoop_ignores(code_in(frame)) &&
            site[1] != RESUME_BEFORE_START) {
            running_enter(frame, frame_below(frame), site[1] & RESUME_PLACE_MASK);
            return;
        }
    } else if (roles & FRAME_ROLES && running_ends_with(state, frame) &&
               !has_callback(state, roles)) {
        leave(frame, roles);
        return;
    }
    on_event(state, frame, roles, site);
}

/* From 3.12 a thread must drop the GIL to change its state, and running_thread_runs() sees that. So
 * these three need not ask for it. */

static void on_resume_opcode(unsigned opcode, const uint8_t *site)
{
    struct share *share = evalsnoop_thread.quick;
    if (!share || !running_thread.state || !QUICKLY(quick_enter, share, running_thread.state, site))
        stub_frame_event(opcode, site);
}

EVALSNOOP_INLINE void on_leaving_opcode(unsigned opcode, const uint8_t *site, bool is_yield)
{
    struct share *share = evalsnoop_thread.quick;
    if (!share || !running_thread.state ||
        !QUICKLY(quick_leave, share, running_thread.state, is_yield))
        stub_frame_event(opcode, site);
}

static void on_return_opcode(unsigned opcode, const uint8_t *site)
{
    on_leaving_opcode(opcode, site, false);
}

static void on_yield_opcode(unsigned opcode, const uint8_t *site)
{
    on_leaving_opcode(opcode, site, true);
}

stub_frame_function *stub_frame_event_of(unsigned opcode)
{
    uint32_t roles = opcode_roles[opcode];
    if (layout.minor < 12 || layout.is_free_threaded || roles & (ROLE_INSTRUMENTED | ROLE_TRACES))
        return stub_frame_event;
    if (roles & ROLE_ENTERS)
        return on_resume_opcode;
    return roles & ROLE_YIELDS ? on_yield_opcode : on_return_opcode;
}

void calls_forget_sites(void)
{
    stub_filters = false;
    for (size_t i = 0; i < IGNORED_SITES; i++)
        if (stub_ignored_sites[i])
            STORE(stub_ignored_sites[i], NULL);
}

static void forget_sites_in(const uint8_t *bytecode, size_t size)
{
    for (const uint8_t *site = bytecode; bytecode && site < bytecode + size; site += UNIT_BYTES)
        if (*stub_ignored_entry(site) == site)
            STORE(*stub_ignored_entry(site), NULL);
}

void calls_forget_code(const void *code)
{
    const size_t *copies =
        layout.code_copies ? FIELD(const size_t *, code, layout.code_copies) : NULL;
    for (size_t i = 1; copies && i < *copies; i++)
        forget_sites_in(bytecode_copy(code, i), bytecode_size(code));
    if (layout.minor >= 11)
        forget_sites_in(bytecode_of(code), bytecode_size(code));
}

/* Before 3.11 */

static bool is_suspended(const void *frame)
{
    return layout.minor == 9 ? FIELD(const void *, frame, layout.frame_state) != NULL
                             : FIELD(int8_t, frame, layout.frame_state) == SUSPENDED_IN_3_10;
}

static __attribute__((noinline)) void before_evaluating(const void *state, const void *frame)
{
    running_settle(state, caller_of(frame), false);
    running_enter(frame, caller_of(frame), has_started(frame));
}

static __attribute__((noinline)) struct object *after_evaluating(struct object *result,
                                                                 const void *frame)
{
    if (!is_timing())
        return result;
    /* The per-event probes tell a return from a close() by whether the frame is the current one. */
    const void *state = cpython.current_thread(), *caller = frame_of_thread(state);
    running_settle(state, frame, false);
    running_leave(frame);
    FIELD(const void *, state, layout.thread_frame) = frame;
    if (result && is_suspended(frame))
        evalsnoop_yield(frame);
    else
        (result ? evalsnoop_return : evalsnoop_unwind)(frame, code_in(frame));
    FIELD(const void *, state, layout.thread_frame) = caller;
    return result;
}

/* This stays on the C stack for each level of the program's recursion, so it keeps nothing there
 * but the frame. */
static __attribute__((noinline)) struct object *evaluate_timed(void *state, void *frame,
                                                               int is_thrown)
{
    return after_evaluating(python._PyEval_EvalFrameDefault(state, frame, is_thrown), frame);
}

/* The evaluator begins with the same test, and raises the same error. */
static __attribute__((noinline)) bool is_too_deep(void)
{
    if (python.Py_EnterRecursiveCall(""))
        return true;
    python.Py_LeaveRecursiveCall();
    return false;
}

/* A throw() into a generator that has not started runs none of it, and is no call. Nor is one that
 * the limit on recursion refuses. */
static struct object *evaluate(void *state, void *frame, int is_thrown)
{
    if (is_thrown && layout.minor == 9 && routes_step())
        trail_note_throw(frame);
    if (!is_timing() || evalsnoop_ignores(code_in(frame)) || (is_thrown && !has_started(frame)))
        return python._PyEval_EvalFrameDefault(state, frame, is_thrown);
    if (!has_started(frame) && is_too_deep())
        return NULL;
    before_evaluating(state, frame);
    return evaluate_timed(state, frame, is_thrown);
}

static void replace_evaluator(void *interpreter, frame_evaluator *old, frame_evaluator *new)
{
    if (FIELD(frame_evaluator *, interpreter, layout.interpreter_evaluator) == old)
        FIELD(frame_evaluator *, interpreter, layout.interpreter_evaluator) = new;
}

void calls_arm(uint64_t features)
{
    frame_evaluator *usual = python._PyEval_EvalFrameDefault;
    bool is_armed = features & (EVALSNOOP_FEATURE_CALLS |
                                (layout.minor == 9 ? EVALSNOOP_STEPPING_FEATURES : 0));
    running_arm(features & EVALSNOOP_FEATURE_CALLS);
    for (void *interpreter = python.PyInterpreterState_Head();
         layout.interpreter_evaluator && interpreter;
         interpreter = python.PyInterpreterState_Next(interpreter))
        replace_evaluator(interpreter, is_armed ? usual : evaluate, is_armed ? evaluate : usual);
}

void calls_enter_first_frame(void)
{
    const void *state = cpython.current_thread(), *frame = frame_of_thread(state);
    if (!is_timing())
        return;
    running_settle(state, caller_of(frame), false);
    running_enter(frame, caller_of(frame), false);
}

bool calls_cover_interpreter(void)
{
    void *interpreter = interpreter_of(cpython.current_thread());
    frame_evaluator *evaluator =
        FIELD(frame_evaluator *, interpreter, layout.interpreter_evaluator);
    if (evaluator != python._PyEval_EvalFrameDefault)
        return evaluator == evaluate;
    calls_arm(routes_features);
    calls_enter_first_frame();
    return true;
}

/* Greenlets */

static void before_switch(void)
{
    if (!is_timing())
        return;
    running_settle_thread(cpython.current_thread());
    evalsnoop_switch();
}

static struct object *get_frame(void *state)
{
    before_switch();
    return python.PyThreadState_GetFrame(state);
}

static void *get_thread(void)
{
    before_switch();
    return python.PyThreadState_Get();
}

/* An exception that is thrown into a greenlet may end all its frames with no other event. */
static struct object *get_error(void)
{
    running_settle_thread(cpython.current_thread());
    return python.PyErr_Occurred();
}

/* greenlet calls get_frame() or get_thread() just before each switch, and get_error() after it. */
static void redirect_greenlet(const struct module *module)
{
    if (!strstr(module->path, "/_greenlet."))
        return;
    module_redirect(module, "PyErr_Occurred", get_error, NULL);
    if (layout.minor >= 11)
        module_redirect(module, "PyThreadState_GetFrame", get_frame, NULL);
    else
        module_redirect(module, "PyThreadState_Get", get_thread, NULL);
}

void calls_watch_greenlet(void)
{
    extensions_watch(redirect_greenlet);
}
