/* Who holds the GIL, who waits for it, and for how long.
 *
 * A thread records a wait when it gets the lock, and a hold when it lets go. A call into C can put
 * both off for ever. So the lane also lists its holder and its waiters, even while nothing traces
 * it. The loader reads that list, and reports the holds and waits that are still going on.
 *
 * A tracer that counts only under some functions gets the waits of threads that are under one, and
 * the time for which a hold that ends under one kept others waiting. It gets no time held: a thread
 * can enter and leave those functions any number of times in one hold, unseen. */
#include "gil.h"

#include <string.h>

#include "../core/adapter.h"
#include "../core/batch.h"
#include "../core/names.h"
#include "alloc_stacks.h"
#include "under.h"

/* A hold that keeps others waiting for this long always has its stack walked. */
#define LONG_HOLD_NS MILLISECOND

enum {
    /* About how many stacks are sampled from short holds, even in a short run. */
    FEWEST_SAMPLES = 100,
    BEING_FILLED = 2, /* stands in for a waiter's id; readers skip it, as it is even */
};

static uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static void publish_user(struct evalsnoop_lock_user *user)
{
    user->thread_pointer = evalsnoop_thread_pointer();
    user->tid = evalsnoop_thread.tid;
    STORE(user->thread, evalsnoop_thread.id);
}

static bool claim_entry(struct evalsnoop_lane *lane, uint32_t index)
{
    __u64 none = 0;
    return !LOAD(lane->waiters[index].thread) &&
           __atomic_compare_exchange_n(&lane->waiters[index].thread, &none, BEING_FILLED, false,
                                       __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
}

static void list_waiter(struct evalsnoop_lane *lane)
{
    uint32_t index = evalsnoop_thread.waiter;
    if (!claim_entry(lane, index))
        for (index = 0; index < EVALSNOOP_LISTED_WAITERS && !claim_entry(lane, index);)
            index++;
    if (index == EVALSNOOP_LISTED_WAITERS)
        return;
    evalsnoop_thread.waiter = index;
    lane->waiters[index].since_ns = evalsnoop_thread.wait_began;
    publish_user(&lane->waiters[index]);
    for (__u64 count = LOAD(lane->view.waiter_count); count <= index;)
        __atomic_compare_exchange_n(&lane->view.waiter_count, &count, index + 1, false,
                                    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

void evalsnoop_wait(const void *lock)
{
    struct evalsnoop_lane *lane = evalsnoop_thread.awaited ? NULL : evalsnoop_find_lane(lock);
    if (!lane || !offers_gil())
        return;
    evalsnoop_identify_thread();
    evalsnoop_thread.awaited = lane;
    evalsnoop_thread.wait_began = evalsnoop_now_ns();
    if (!__atomic_fetch_add(&lane->waiting, 1, __ATOMIC_SEQ_CST))
        STORE(lane->view.contended_since_ns, evalsnoop_thread.wait_began);
    list_waiter(lane);
}

static void end_wait(struct evalsnoop_lane *lane)
{
    struct evalsnoop_lock_user *listed = &lane->waiters[evalsnoop_thread.waiter];
    if (LOAD(listed->thread) == evalsnoop_thread.id)
        STORE(listed->thread, 0);
    /* Another thread may begin to wait meanwhile and set a new time, which must not be cleared. */
    __u64 since = LOAD(lane->view.contended_since_ns);
    if (LOAD(lane->waiting) && !__atomic_sub_fetch(&lane->waiting, 1, __ATOMIC_SEQ_CST))
        __atomic_compare_exchange_n(&lane->view.contended_since_ns, &since, 0, false,
                                    __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
}

void evalsnoop_gil_drop_waiters(struct evalsnoop_lane *lane)
{
    memset(lane->waiters, 0, lane->view.waiter_count * sizeof *lane->waiters);
    lane->view.contended_since_ns = lane->waiting = 0;
}

void evalsnoop_gil_taken(struct evalsnoop_lane *lane)
{
    struct evalsnoop_lane *awaited = evalsnoop_thread.awaited;
    evalsnoop_thread.awaited = NULL;
    if (awaited)
        end_wait(awaited);
    if (EVALSNOOP_UNLIKELY(!evalsnoop_thread.id))
        evalsnoop_identify_thread();
    if (awaited && lane->features & EVALSNOOP_FEATURE_SLOWEST)
        evalsnoop_thread.delays.gil_ns += minus(evalsnoop_now_ns(), evalsnoop_thread.wait_began);
    if (lane->features & EVALSNOOP_FEATURE_GIL) {
        uint64_t now = lane->view.holder.since_ns = evalsnoop_now_ns();
        FOR_EACH_SHARE (share, lane, EVALSNOOP_FEATURE_GIL) {
            if (!is_narrowed(share))
                record_for(share, EVALSNOOP_KIND_HOLD, evalsnoop_thread.id, 0)->count++;
            if (awaited && !leaves_out(share))
                record_time(share, NULL, EVALSNOOP_KIND_WAIT, evalsnoop_thread.id, 0,
                            minus(now, later(evalsnoop_thread.wait_began, share->since_ns)));
        }
    }
    publish_user(&lane->view.holder);
}

static struct evalsnoop_record *charge_sample(struct share *share, uint64_t holds, uint64_t ns)
{
    struct evalsnoop_record *record =
        record_for(share, EVALSNOOP_KIND_BLOCKING | EVALSNOOP_TAG_SAMPLED, share->sampled_stack,
                   share->sampled_thread);
    record->count += holds;
    record->sum[0] += ns;
    return record;
}

/* Threads that do I/O pass the GIL on every few microseconds, and a stack takes longer than that to
 * walk. So sample points fall at random on the time for which short holds keep others waiting. A
 * stack is walked only at a point, and is charged all that time up to the next one. The total stays
 * exact, and each stack's expected part of it is its true one. Points are dense at first, for the
 * sake of short runs. */
static void charge_short_hold(struct evalsnoop_lane *lane, uint64_t blocking)
{
    uint64_t began = lane->short_holds_ns, ended = lane->short_holds_ns += blocking;
    uint64_t point = lane->next_holder_sample_ns;
    FOR_EACH_SHARE (share, lane, EVALSNOOP_FEATURE_GIL) {
        if (leaves_out(share))
            continue;
        if (share->sampled_stack && ended < point) {
            charge_sample(share, 1, blocking);
            continue;
        }
        uint64_t before_point = share->sampled_stack ? minus(point, began) : 0;
        if (before_point)
            charge_sample(share, 0, before_point);
        share->sampled_stack = evalsnoop_stack_id(share);
        share->sampled_thread = evalsnoop_thread.id;
        charge_sample(share, 1, blocking - before_point)->sum[1]++;
    }
    if (ended >= point) {
        uint64_t mean =
            ended / FEWEST_SAMPLES < LONG_HOLD_NS ? ended / FEWEST_SAMPLES : LONG_HOLD_NS;
        lane->next_holder_sample_ns =
            ended +
            (uint64_t)(evalsnoop_exponential(&(uint64_t){evalsnoop_ticks()}) * (double)mean);
    }
}

/* How much of the hold since `began` has kept others waiting. No thread can stop waiting during a
 * hold, so that is all the time since the first one began to. */
static uint64_t blocking_since(struct evalsnoop_lane *lane, uint64_t began)
{
    uint64_t contended = LOAD(lane->view.contended_since_ns);
    return contended ? minus(lane->view.holder.since_ns, later(contended, began)) : 0;
}

/* A thread that is made to drop the GIL does so at the next check after whatever kept it, so its
 * stack now is the one to blame. */
static void record_hold(struct share *share, uint64_t held, uint64_t blocking)
{
    if (!is_narrowed(share))
        record_for(share, EVALSNOOP_KIND_HOLD, evalsnoop_thread.id, 0)->sum[0] += held;
    if (!blocking || leaves_out(share))
        return;
    uint64_t stack = evalsnoop_stack_id(share);
    struct evalsnoop_record *record =
        record_for(share, EVALSNOOP_KIND_BLOCKING, stack, evalsnoop_thread.id);
    record->count++;
    record->sum[0] += blocking;
    record->sum[1]++;
}

void evalsnoop_gil_settle(struct evalsnoop_lane *lane)
{
    uint64_t now = evalsnoop_now_ns(), began = lane->view.holder.since_ns;
    STORE(lane->view.holder.since_ns, now);
    uint64_t blocking = blocking_since(lane, began);
    FOR_EACH_SHARE (share, lane, EVALSNOOP_FEATURE_GIL)
        record_hold(share, now - began, blocking >= LONG_HOLD_NS ? blocking : 0);
    if (blocking && blocking < LONG_HOLD_NS)
        charge_short_hold(lane, blocking);
}

void evalsnoop_gil_backdate(struct share *share, uint64_t began)
{
    struct evalsnoop_lane *lane = share->lane;
    began = later(began, share->since_ns);
    record_hold(share, minus(lane->view.holder.since_ns, began), blocking_since(lane, began));
}
