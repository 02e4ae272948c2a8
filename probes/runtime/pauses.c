/* The times when a program stands still: garbage collections, and waits for the GIL. */
#include "runtime.h"

void evalsnoop_collection_begins(void)
{
    evalsnoop_thread.pause_began = evalsnoop_now_ns();
}

void evalsnoop_collection_ends(unsigned generation, uint64_t collected)
{
    uint64_t began = evalsnoop_thread.pause_began, pause = evalsnoop_now_ns() - began;
    evalsnoop_thread.pause_began = 0;
    if (!began || !evalsnoop_thread.lane)
        return;
    FOR_EACH_TRACER (tracer, evalsnoop_thread.lane, EVALSNOOP_FEATURE_GC) {
        uint64_t stack = evalsnoop_stack_id(tracer);
        record_time(tracer, NULL, EVALSNOOP_KIND_PAUSE, stack, generation, pause)->sum[1] +=
            collected;
    }
}

void evalsnoop_gil_taken(struct evalsnoop_lane *lane)
{
    struct evalsnoop_lane *awaited = evalsnoop_thread.awaited;
    evalsnoop_thread.awaited = NULL;
    if (awaited)
        __atomic_sub_fetch(&awaited->waiters, 1, __ATOMIC_SEQ_CST);
    uint64_t now = lane->hold_began = evalsnoop_now_ns();
    FOR_EACH_TRACER (tracer, lane, EVALSNOOP_FEATURE_GIL) {
        record_for(tracer, EVALSNOOP_KIND_HOLD, evalsnoop_thread.id, 0)->count++;
        if (awaited)
            record_time(tracer, NULL, EVALSNOOP_KIND_WAIT, evalsnoop_thread.id, 0,
                        now - evalsnoop_thread.wait_began);
    }
}

/* Waiters can only be added during a hold. A thread that is made to drop the GIL does so at the
 * next check after whatever kept it, so its stack now is the one to blame. */
void evalsnoop_gil_settle(struct evalsnoop_lane *lane)
{
    uint64_t now = evalsnoop_now_ns(), began = lane->hold_began;
    lane->hold_began = now;
    uint64_t contended = LOAD(lane->waiters) ? LOAD(lane->contended_since) : now;
    uint64_t blocking = minus(now, contended > began ? contended : began);
    FOR_EACH_TRACER (tracer, lane, EVALSNOOP_FEATURE_GIL) {
        record_for(tracer, EVALSNOOP_KIND_HOLD, evalsnoop_thread.id, 0)->sum[0] += now - began;
        if (blocking)
            record_amount(tracer, EVALSNOOP_KIND_BLOCKING, evalsnoop_stack_id(tracer), blocking);
    }
}
