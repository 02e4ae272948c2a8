#include "adapter.h"

#include <pthread.h>

#include "../runtime/core/lane.h"
#include "allocs.h"
#include "calls.h"
#include "describe.h"
#include "endings.h"
#include "exits.h"
#include "gil.h"
#include "routes.h"
#include "running.h"
#include "stand_ins.h"
#include "stubs.h"

enum {
    GATES_PER_BELL = 16384,
};

EVALSNOOP_INTERPRETER(EVALSNOOP_AGENT_RUNTIME, EVALSNOOP_FEATURE_OPCODES |
                                                   EVALSNOOP_FEATURE_ALLOCS |
                                                   EVALSNOOP_FEATURE_CALLS);

static uint32_t lock; /* threads under different GILs can arm at once */
static uint64_t wanted;
static bool is_finalized; /* an embedding program may start the interpreter again */
static uint32_t reviewed_generation;

static bool has_given_up(void)
{
    return LOAD(evalsnoop_control.verdict) != EVALSNOOP_VERDICT_PROVED;
}

static void set_hooks(uint64_t features)
{
    allocs_arm(features & EVALSNOOP_FEATURE_ALLOCS);
    calls_arm(features & EVALSNOOP_FEATURE_CALLS);
    stand_ins_arm(features);
}

static void apply(void)
{
    evalsnoop_lock(&lock);
    uint64_t features = has_given_up() || is_finalized ? 0 : wanted;
    set_hooks(features);
    if (!routes_arm(features)) {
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

/* Follows a change of the tracers, once the calling thread's lane has. */
static void review(void)
{
    const struct evalsnoop_lane *lane = evalsnoop_thread.lane;
    if (!lane || lane->generation == running_thread.generation)
        return;
    running_review(lane->generation);
    calls_forget_sites();
    if (has_given_up() && __atomic_exchange_n(&reviewed_generation, lane->generation,
                                              __ATOMIC_RELAXED) != lane->generation)
        evalsnoop_give_up(evalsnoop_control.verdict);
}

/* A thread that was running under a GIL of its own when the agent came has not entered yet. */
static void ensure_lane(void)
{
    if (!evalsnoop_thread.lane)
        evalsnoop_enter(gil_held());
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

/* Silencing the bells can undo a ring, but the loader sets `attention` before it rings. */
void adapter_attend(void)
{
    evalsnoop_thread.gates_to_go = GATES_PER_BELL;
    ensure_lane();
    routes_renew();
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    evalsnoop_housekeep();
    review();
    if (!allocs_are_seen())
        adapter_give_up(EVALSNOOP_VERDICT_ALLOCATOR);
}

static void on_finalized(void)
{
    running_end_thread();
    evalsnoop_goodbye();
    evalsnoop_retire(gil_main());
    is_finalized = true;
    apply();
}

static void on_gil_taken(const void *gil, const void *state)
{
    if (EVALSNOOP_UNLIKELY(is_finalized)) {
        is_finalized = false;
        running_thread.generation = 0;
        python.Py_AtExit(on_finalized);
        apply();
    }
    evalsnoop_enter(gil);
    review();
    if (routes_time_calls() && !running_thread.state)
        running_settle_thread(state);
}

/* A thread that ends drops the GIL last of all, so this is where its list is freed. */
static void on_gil_dropping(const void *state)
{
    if (running_thread.stack.frames && state == running_thread.state) {
        running_settle_thread(state);
        if (!nearest_started(frame_of_thread(state)))
            running_end_thread();
    }
    evalsnoop_leave();
}

static void after_fork(void)
{
    lock = 0;
    exits_after_fork();
    routes_after_fork();
    running_after_fork();
    /* The child may be one that tracers leave out, and need not drop the GIL before it runs on. */
    evalsnoop_thread.gates_to_go = 0;
}

static const void *code_of(const void *frame)
{
    return has_started(frame) ? code_in(frame) : NULL;
}

static const void *current_frame(void)
{
    const void *state = python.current_thread();
    return state ? nearest_started(frame_of_thread(state)) : NULL;
}

static const void *current_stack(void)
{
    return layout.thread_chunk ? running_thread.stack.key : NULL;
}

void adapter_start(void)
{
    static const struct gil_handlers handlers = {on_gil_taken, on_gil_dropping};
    static const struct evalsnoop_adapter adapter = {
        .arm = arm,
        .opcodes = opcode_names,
        .describe_code = describe_code,
        .describe_type = describe_type,
        .code_of = code_of,
        .caller_of = caller_of,
        .current_frame = current_frame,
        .current_stack = current_stack,
    };
    endings_watch();
    exits_watch();
    calls_watch_greenlet();
    python.Py_AtExit(on_finalized);
    pthread_atfork(NULL, NULL, after_fork);
    evalsnoop_start(&adapter);
    gil_report(&handlers);
    adapter_attend();
}
