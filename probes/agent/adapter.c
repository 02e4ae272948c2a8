#include "agent/adapter.h"

#include <pthread.h>

#include "agent/calls/calls.h"
#include "agent/calls/raises.h"
#include "agent/calls/running.h"
#include "agent/dispatch/routes.h"
#include "agent/endings.h"
#include "agent/entries.h"
#include "agent/memory/allocs.h"
#include "agent/memory/buffers.h"
#include "agent/memory/collections.h"
#include "agent/steps/trail.h"
#include "agent/threads/gil.h"
#include "cpython/common/contexts.h"
#include "cpython/common/describe.h"
#include "cpython/common/exits.h"
#include "cpython/common/line_table.h"
#include "cpython/common/neighbours.h"
#include "cpython/common/places.h"
#include "cpython/common/stand_ins.h"
#include "cpython/common/tasks.h"
#include "runtime/core/lane.h"

enum {
    GATES_PER_BELL = 16384,
};

EVALSNOOP_INTERPRETER(EVALSNOOP_AGENT_RUNTIME, EVALSNOOP_AGENT_FEATURES);

static uint32_t lock; /* threads under different GILs, or under none, can arm at once */
static uint64_t wanted;
static bool is_finalized; /* an embedding program may start the interpreter again */
static bool is_unsettled; /* something could not be changed yet, and must be tried again */
static uint32_t reviewed_generation;

/* The thread's state while it takes or drops the GIL, when CPython's own variable is empty. */
static EVALSNOOP_TLS const void *changing_state;

static const void *own_state(void)
{
    return changing_state ? changing_state : cpython.current_thread();
}

static bool has_given_up(void)
{
    return LOAD(evalsnoop_control.verdict) != EVALSNOOP_VERDICT_PROVED;
}

/* Arming */

static void set_hooks(uint64_t features)
{
    allocs_arm(features);
    calls_arm(features);
    trail_arm(features & EVALSNOOP_STEPPING_FEATURES);
    stand_ins_arm(features);
}

static void apply(void)
{
    evalsnoop_lock(&lock);
    uint64_t features = has_given_up() || is_finalized ? 0 : wanted;
    set_hooks(features);
    if (!routes_arm(features | (is_unsettled ? ROUTES_PACING : 0))) {
        STORE(evalsnoop_control.verdict, EVALSNOOP_VERDICT_READ_ONLY);
        set_hooks(0);
    }
    evalsnoop_unlock(&lock);
}

static void arm(uint64_t features)
{
    wanted = features;
    apply();
}

/* Some hooks belong to one interpreter or one thread, and only its own threads may touch those. The
 * state is not known just after a call that blocks, in a build with no GIL. The
 * per-event probe of exceptions shares its semaphore with those of calls. */
static void cover(const void *state)
{
    bool wants_raises =
        routes_features & (EVALSNOOP_FEATURE_TRACE_EXCEPTIONS | EVALSNOOP_FEATURE_TRACE_C_CALLS) ||
        (routes_time_calls() && LOAD(evalsnoop_control.call_semaphore));
    if (raises_are_wanted != wants_raises)
        raises_are_wanted = wants_raises;
    void *interpreter = state ? interpreter_of(state) : python.PyInterpreterState_Main();
    if (!interpreter)
        return;
    raises_cover(interpreter, state);
    if (collections_cover(interpreter, routes_features & EVALSNOOP_FEATURE_GC) == is_unsettled) {
        is_unsettled = !is_unsettled;
        apply();
    }
}

static enum evalsnoop_verdict lack(void)
{
    if ((routes_features & EVALSNOOP_FEATURE_GC && !collections_can_be_seen()) ||
        (raises_are_wanted && !raises_can_be_seen()))
        return EVALSNOOP_VERDICT_WRONG_LAYOUT;
    return routes_features & EVALSNOOP_FEATURE_TRACE_C_CALLS && !routes_habits.stack_place
               ? EVALSNOOP_VERDICT_NO_REGISTER
               : EVALSNOOP_VERDICT_NONE;
}

/* Follows a change of the tracers, once the calling thread's lane has. */
static void review(void)
{
    const struct evalsnoop_lane *lane = evalsnoop_thread.lane;
    cover(own_state());
    if (!lane || lane->generation == running_thread.generation)
        return;
    running_review(lane->generation);
    if (!own_state())
        evalsnoop_thread.gates_to_go = 0;
    calls_forget_sites();
    if (lack())
        adapter_give_up(lack());
    if (has_given_up() && __atomic_exchange_n(&reviewed_generation, lane->generation,
                                              __ATOMIC_RELAXED) != lane->generation)
        evalsnoop_give_up(evalsnoop_control.verdict);
}

/* A thread that was running under a GIL of its own, or under none, when the agent came has not
 * entered yet. */
static void ensure_lane(void)
{
    if (!evalsnoop_thread.lane)
        evalsnoop_enter(layout.is_free_threaded ? NULL : gil_held());
}

void adapter_give_up(enum evalsnoop_verdict verdict)
{
    if (has_given_up())
        return;
    ensure_lane();
    STORE(evalsnoop_control.verdict, verdict);
    STORE(reviewed_generation, running_thread.generation);
    apply();
    evalsnoop_give_up(verdict);
}

void adapter_housekeep(void)
{
    ensure_lane();
    evalsnoop_thread.awaits_name = false;
    evalsnoop_housekeep();
    review();
}

/* Threads that run at once must not find the bells silent before the agent is armed. Silencing them
 * can undo a new ring, but the loader sets `attention` before it rings. */
void adapter_attend(void)
{
    evalsnoop_thread.gates_to_go = GATES_PER_BELL;
    adapter_housekeep();
    routes_renew();
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (LOAD(evalsnoop_control.attention))
        adapter_housekeep();
    if (!allocs_are_seen())
        adapter_give_up(EVALSNOOP_VERDICT_ALLOCATOR);
}

/* Threads */

static void on_finalized(void)
{
    running_end_thread();
    evalsnoop_goodbye();
    if (layout.is_free_threaded)
        return;
    evalsnoop_retire(gil_main());
    is_finalized = true;
    apply();
}

/* A new thread's name can be found only once it has a frame, so it comes to the bell for that. */
static void on_thread_runs(const void *gil, const void *state)
{
    if (EVALSNOOP_UNLIKELY(is_finalized)) {
        is_finalized = false;
        running_thread.generation = 0;
        python.Py_AtExit(on_finalized);
        apply();
    }
    changing_state = state;
    evalsnoop_thread.awaits_name =
        !state || !frame_of_thread(state) || is_entry_frame(frame_of_thread(state));
    running_thread_runs(state);
    evalsnoop_enter(gil);
    review();
    if (evalsnoop_thread.awaits_name && routes_features & THREAD_FEATURES &&
        evalsnoop_thread.named_since != running_thread.generation)
        evalsnoop_thread.gates_to_go = 0;
    if (routes_time_calls() && !running_thread.state)
        running_settle_thread(state);
    buffers_catch_up();
    changing_state = NULL;
}

/* A thread that ends drops the GIL last of all, so this is where its list is freed. */
static void on_thread_stops(const void *state)
{
    changing_state = state;
    if (running_thread.stack.frames && state && state == running_thread.state) {
        running_settle_thread(state);
        if (!nearest_started(frame_of_thread(state)))
            running_end_thread();
    }
    if (evalsnoop_thread.awaits_name && state && routes_features & THREAD_FEATURES) {
        evalsnoop_thread.awaits_name = false;
        evalsnoop_housekeep();
    }
    evalsnoop_leave();
    changing_state = NULL;
}

static void after_fork(void)
{
    lock = 0;
    allocs_after_fork();
    routes_after_fork();
    running_after_fork();
    /* The child may be one that tracers leave out, and need not drop the GIL before it runs on. */
    evalsnoop_thread.gates_to_go = 0;
}

/* What the runtime asks */

static const void *code_of(const void *frame)
{
    return has_started(frame) ? code_in(frame) : NULL;
}

static const void *current_frame(void)
{
    const void *state = own_state();
    return state ? nearest_started(frame_of_thread(state)) : NULL;
}

static const void *current_stack(void)
{
    return layout.thread_chunk ? running_thread.stack.key : NULL;
}

static struct evalsnoop_text thread_name(void)
{
    const void *state = own_state(), *outermost = NULL;
    for (const void *frame = state ? frame_of_thread(state) : NULL; frame;
         frame = frame_below(frame))
        outermost = is_entry_frame(frame) ? outermost : frame;
    return threads_name(outermost);
}

void adapter_start(enum arrival how)
{
    static const struct thread_handlers handlers = {on_thread_runs, on_thread_stops,
                                                    running_end_thread};
    static const struct evalsnoop_adapter adapter = {
        .arm = arm,
        .opcodes = opcode_names,
        .describe_code = describe_code,
        .describe_type = describe_type,
        .code_of = code_of,
        .caller_of = caller_of,
        .current_frame = current_frame,
        .current_stack = current_stack,
        .line_of = line_of_frame,
        .module_of = describe_module,
        .thread_name = thread_name,
        .count_places = places_count,
        .fill_places = places_fill,
        .map_neighbours = neighbours_map,
        .position_of = position_of_frame,
        .current_context = contexts_current,
        .read_label = contexts_read_label,
        .current_task = tasks_current,
        .count_switches = contexts_count_switches,
        .code_of_interest = code_of_interest,
    };
    if (layout.is_free_threaded)
        evalsnoop_control.features &= ~(uint64_t)EVALSNOOP_FEATURES_THAT_NEED_GIL;
    allocs_watch();
    contexts_watch();
    endings_watch();
    exits_watch(&python.module);
    calls_watch_greenlet();
    python.Py_AtExit(on_finalized);
    pthread_atfork(NULL, NULL, after_fork);
    evalsnoop_start(&adapter);
    arrival_note(how);
    threads_report(&handlers);
    adapter_attend();
}
