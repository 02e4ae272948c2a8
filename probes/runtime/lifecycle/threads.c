/* Threads entering and leaving lanes, their housekeeping, and what happens to all lanes at a fork
 * and at the end.
 *
 * The runtime starts no thread, so all its work is done by the interpreter's threads. Each catches
 * up with the tracers when it enters a lane, when one asks for attention, and after every few
 * thousand events. A thread that enters with no lock gets a lane of its own. */
#include "threads.h"

#include <pthread.h>

#include "../core/adapter.h"
#include "../core/arming.h"
#include "../core/batch.h"
#include "../core/names.h"
#include "../features/gil.h"
#include "../features/live.h"
#include "../features/quick_calls.h"
#include "../features/shadow_stack.h"
#include "forget.h"
#include "lanes.h"

#define LONGEST_CLOSING_NS (1000 * MILLISECOND)

enum {
    EVENTS_PER_HOUSEKEEPING = 8192,
};

/* The thread that has called evalsnoop_close_lanes(), if one has. */
static const struct evalsnoop_thread *closing_thread;

static pthread_key_t thread_end;

static void set_owner(struct evalsnoop_lane *lane, struct evalsnoop_thread *owner)
{
    evalsnoop_lock(&lane->mailbox.lock);
    lane->mailbox.owner = owner;
    evalsnoop_unlock(&lane->mailbox.lock);
}

/* The lane keeps its data and the names that it knows, and the next new thread takes it over. */
static void on_thread_end(void *address)
{
    struct evalsnoop_lane *lane = address;
    evalsnoop_thread.sampled.may_have_frames = false;
    evalsnoop_leave();
    evalsnoop_thread.own_lane = NULL;
    set_owner(lane, NULL);
    STORE(lane->lock, NULL);
}

/* This does not use pthread_once(), which always calls futex(). The seccomp filter of a program
 * with one thread may not allow that. */
static void create_key_once(void)
{
    static uint32_t lock, created;
    if (LOAD(created))
        return;
    evalsnoop_lock(&lock);
    if (!created)
        pthread_key_create(&thread_end, on_thread_end);
    STORE(created, 1);
    evalsnoop_unlock(&lock);
}

/* Gives the calling thread a lane until the thread ends. Returns NULL if there is no memory. It is
 * out of line because it runs once, and its caller runs after every blocking call. */
static __attribute__((noinline)) struct evalsnoop_lane *take_own_lane(void)
{
    struct evalsnoop_lane *lane = evalsnoop_new_lane(&evalsnoop_thread);
    if (lane) {
        create_key_once();
        pthread_setspecific(thread_end, lane);
        set_owner(lane, &evalsnoop_thread);
    }
    return evalsnoop_thread.own_lane = lane;
}

static void flush_if_old(struct evalsnoop_lane *lane, uint64_t now)
{
    if (minus(now, lane->flushed_ns) > evalsnoop_flush_interval(lane))
        evalsnoop_flush(lane);
}

/* Runs `action` on every lane that no other thread is inside. Returns whether that was all of
 * them. */
static bool visit_lanes(void (*action)(struct evalsnoop_lane *lane))
{
    bool all = true;
    FOR_EACH_LANE (lane) {
        if (begin_visit(lane)) {
            action(lane);
            end_visit(lane);
        } else {
            all = false;
        }
    }
    return all;
}

/* Frees the shares of tracers that have gone from an idle lane. That cannot be left to the next
 * thread that enters it, because there may never be one. */
static void drop_departed(struct evalsnoop_lane *lane)
{
    for (int number = 0; number < EVALSNOOP_SLOTS; number++) {
        uint64_t token = lane->view.batches[number].token;
        if (token && token != evalsnoop_slot_in_force(number, NULL) &&
            lane != evalsnoop_thread.lane)
            evalsnoop_lane_update(lane);
    }
}

/* Brings the calling thread and its lane up to date with the tracers. */
static void catch_up(struct evalsnoop_lane *lane)
{
    if (LOAD(evalsnoop_thread.mail))
        __atomic_store_n(&evalsnoop_thread.mail, 0, __ATOMIC_SEQ_CST);
    evalsnoop_review_slots();
    if (LOAD(lane->mailbox.inbox.is_due))
        evalsnoop_read_mail(lane);
    if (lane->generation != LOAD(evalsnoop_generation)) {
        bool was_traced = lane->features != 0;
        evalsnoop_lane_update(lane);
        if (was_traced)
            visit_lanes(drop_departed);
    }
    if (lane->features && !lane->view.announced)
        evalsnoop_lane_tell(lane, EVALSNOOP_MESSAGE_ACTIVE);
    if (lane->features & THREAD_FEATURES && evalsnoop_thread.named_since != lane->generation &&
        !evalsnoop_thread.awaits_name)
        evalsnoop_name_thread(lane);
    update_watch(lane);
    update_quickness(lane);
    if (evalsnoop_thread.opcodes_since != lane->opcodes_since) {
        evalsnoop_thread.opcodes_since = lane->opcodes_since;
        evalsnoop_thread.previous_opcode = EVALSNOOP_NO_OPCODE;
    }
    /* A thread in another lane may clear `attention` before this one sees it. With no budget left,
     * this one finds out about the new tracer at its first hook. */
    if (!lane->features)
        evalsnoop_thread.budget = 0;
}

/* Whether another thread has closed the lanes. This one may then be killed at any time, so it must
 * stay out of its lane and hold no lock. */
static bool is_shut_out(void)
{
    const struct evalsnoop_thread *closer = LOAD(closing_thread);
    return closer && closer != &evalsnoop_thread;
}

void evalsnoop_housekeep(void)
{
    struct evalsnoop_lane *lane = evalsnoop_thread.lane;
    evalsnoop_thread.budget = EVENTS_PER_HOUSEKEEPING;
    if (is_shut_out()) {
        evalsnoop_leave();
        return;
    }
    if (!lane) {
        evalsnoop_review_slots();
        return;
    }
    catch_up(lane);
    if (lane->features)
        flush_if_old(lane, evalsnoop_now_ns());
    if (is_shut_out()) /* catch_up() may just have cleared the mail that said so */
        evalsnoop_leave();
}

void evalsnoop_enter(const void *lock)
{
    evalsnoop_leave();
    if (is_shut_out())
        return;
    struct evalsnoop_lane *lane = lock ? evalsnoop_find_lane(lock) : evalsnoop_thread.own_lane;
    if (!lane && !(lane = lock ? evalsnoop_new_lane(lock) : take_own_lane()))
        return;
    /* The interpreter's own lock keeps other threads out, except for one that has called
     * begin_visit(). */
    evalsnoop_lock(&lane->view.running);
    note_activity(lane);
    evalsnoop_thread.lane = lane;
    evalsnoop_thread.counters = &lane->counters;
    /* A flush in catch_up() must not record the time since the last hold as this thread's. */
    lane->settling = true;
    catch_up(lane);
    lane->settling = false;
    if (offers_gil())
        evalsnoop_gil_taken(lane);
    if (is_shut_out())
        evalsnoop_leave();
}

static bool has_missed_news(const struct evalsnoop_lane *lane)
{
    return LOAD(evalsnoop_control.attention) || lane->generation != LOAD(evalsnoop_generation);
}

void evalsnoop_leave(void)
{
    struct evalsnoop_lane *lane = evalsnoop_thread.lane;
    if (!lane)
        return;
    /* A tracer that attached while C code held the lock has not been noticed, and would miss this
     * hold. */
    if (EVALSNOOP_UNLIKELY(has_missed_news(lane)) && offers_gil() && !is_shut_out())
        catch_up(lane);
    if (lane->features) {
        evalsnoop_settle_hold(lane);
        /* If holds are timed, that has just read the clock, which saves reading it again. */
        bool has_time = lane->features & EVALSNOOP_FEATURE_GIL;
        flush_if_old(lane, has_time ? lane->view.holder.since_ns : evalsnoop_now_ns());
    }
    STORE(lane->view.holder.thread, 0);
    evalsnoop_thread.window.code = NULL;
    evalsnoop_thread.shadow = NULL;
    evalsnoop_thread.quick = NULL;
    evalsnoop_thread.sites = &evalsnoop_no_sites;
    evalsnoop_thread.lane = NULL;
    evalsnoop_thread.counters = &evalsnoop_unread_counters;
    evalsnoop_unlock(&lane->view.running);
}

void evalsnoop_retire(const void *lock)
{
    struct evalsnoop_lane *lane = evalsnoop_find_lane(lock);
    if (!lane)
        return;
    if (lane == evalsnoop_thread.lane) {
        evalsnoop_thread.sampled.may_have_frames = false;
        evalsnoop_leave();
    }
    if (!evalsnoop_try_lock(&lane->view.running))
        return; /* its holder never let go */
    /* The shares stay, so that their tracers can be told goodbye. But the addresses that they know
     * were those of the interpreter that has ended. */
    evalsnoop_flush(lane);
    evalsnoop_lane_forget_all(lane);
    evalsnoop_gil_drop_waiters(lane);
    evalsnoop_unlock(&lane->view.running);
    STORE(lane->lock, NULL);
}

static void tell_goodbye(struct evalsnoop_lane *lane)
{
    if (lane->features) {
        evalsnoop_lane_tell(lane, EVALSNOOP_MESSAGE_GOODBYE);
        /* If the process goes on, its next hook tells the tracers so. */
        STORE(evalsnoop_control.attention, 1);
    }
}

__attribute__((destructor)) void evalsnoop_goodbye(void)
{
    if (visit_lanes(evalsnoop_flush))
        visit_lanes(tell_goodbye);
}

void evalsnoop_give_up(enum evalsnoop_verdict verdict)
{
    struct evalsnoop_lane *lane = evalsnoop_thread.lane;
    if (!lane)
        return;
    FOR_EACH_SHARE (share, lane, ANY_FEATURE)
        record_amount(share, EVALSNOOP_KIND_GAVE_UP, verdict, 0);
    evalsnoop_flush(lane);
}

void evalsnoop_finalizing(void)
{
    evalsnoop_live_end();
    evalsnoop_goodbye();
}

static bool is_another_counting(void)
{
    FOR_EACH_LANE (lane)
        if (lane != evalsnoop_thread.lane && LOAD(lane->view.running))
            return true;
    return false;
}

void evalsnoop_close_lanes(void)
{
    __atomic_store_n(&closing_thread, &evalsnoop_thread, __ATOMIC_SEQ_CST);
    evalsnoop_wake_lanes();
    bool is_traced = false;
    for (int number = 0; number < EVALSNOOP_SLOTS; number++)
        is_traced |= evalsnoop_slot_in_force(number, NULL) != 0;
    uint64_t began = is_traced ? evalsnoop_now_ns() : 0;
    while (is_traced && is_another_counting() && evalsnoop_now_ns() - began < LONGEST_CLOSING_NS)
        evalsnoop_nap();
    evalsnoop_goodbye();
}

/* The child drops the counts that it has inherited, because the parent will send them. */
void evalsnoop_threads_after_fork(void)
{
    evalsnoop_lanes_after_fork();
    evalsnoop_thread.id = evalsnoop_thread.named_since = 0;
    evalsnoop_thread.budget = 0;
    evalsnoop_thread.previous_opcode = EVALSNOOP_NO_OPCODE;
    FOR_EACH_LANE (lane) {
        bool ours = lane == evalsnoop_thread.lane;
        evalsnoop_lane_abandon(lane, ours || !lane->view.running);
        lane->view.running = ours;
        lane->view.holder.thread = 0;
        evalsnoop_gil_drop_waiters(lane);
        if (ours && offers_gil())
            evalsnoop_gil_taken(lane);
        evalsnoop_mailbox_after_fork(lane);
    }
}
