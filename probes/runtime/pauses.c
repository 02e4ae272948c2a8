/* The times when a program stands still: garbage collections, and waits for the GIL. */
#include "runtime.h"

/* A hold that keeps others waiting for this long always has its stack taken. */
#define LONG_HOLD_NS MILLISECOND

enum {
    FEWEST_MARKS = 100,
};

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

static void record_blocking(struct tracer *tracer, uint64_t stack, uint64_t holds, uint64_t ns)
{
    struct evalsnoop_record *record = record_for(tracer, EVALSNOOP_KIND_BLOCKING, stack, 0);
    record->count += holds;
    record->sum[0] += ns;
}

/* Threads that do I/O pass the GIL on every few microseconds, and a stack takes longer than that to
 * walk. So marks fall at random on the time that short holds keep others waiting. A stack is taken
 * only at a mark, and is charged all that time up to the next one. The total stays exact, and each
 * stack's expected share is its true one. Marks are dense at first, for the sake of short runs. */
static void charge_short_hold(struct evalsnoop_lane *lane, uint64_t blocking)
{
    uint64_t began = lane->short_holds_ns, ended = lane->short_holds_ns += blocking;
    uint64_t mark = lane->next_holder_sample_ns;
    FOR_EACH_TRACER (tracer, lane, EVALSNOOP_FEATURE_GIL) {
        if (tracer->sampled_holder && ended < mark) {
            record_blocking(tracer, tracer->sampled_holder, 1, blocking);
            continue;
        }
        uint64_t before_mark = tracer->sampled_holder ? minus(mark, began) : 0;
        if (before_mark)
            record_blocking(tracer, tracer->sampled_holder, 0, before_mark);
        tracer->sampled_holder = evalsnoop_stack_id(tracer);
        record_blocking(tracer, tracer->sampled_holder, 1, blocking - before_mark);
    }
    if (ended >= mark) {
        uint64_t mean = ended / FEWEST_MARKS < LONG_HOLD_NS ? ended / FEWEST_MARKS : LONG_HOLD_NS;
        lane->next_holder_sample_ns =
            ended +
            (uint64_t)(evalsnoop_exponential(&(uint64_t){evalsnoop_ticks()}) * (double)mean);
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
        if (blocking >= LONG_HOLD_NS)
            record_blocking(tracer, evalsnoop_stack_id(tracer), 1, blocking);
    }
    if (blocking && blocking < LONG_HOLD_NS)
        charge_short_hold(lane, blocking);
}
