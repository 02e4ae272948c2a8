/* Threads entering and leaving lanes, and what happens to all lanes at a fork and at the end. */
#include "runtime.h"

enum {
    EVENTS_PER_HOUSEKEEPING = 8192,
};

static struct evalsnoop_counters unread;

EVALSNOOP_TLS struct evalsnoop_thread evalsnoop_thread = {
    .counters = &unread,
    .previous_opcode = EVALSNOOP_NO_OPCODE,
};

/* Lanes are never unmapped or unlinked, so the list can be walked without this. */
static uint32_t list_lock;

struct evalsnoop_lane *evalsnoop_find_lane(const void *lock)
{
    FOR_EACH_LANE (lane)
        if (LOAD(lane->lock) == lock)
            return lane;
    return NULL;
}

struct evalsnoop_lane *evalsnoop_new_lane(const void *lock)
{
    evalsnoop_lock(&list_lock);
    struct evalsnoop_lane *lane = evalsnoop_find_lane(NULL);
    if (lane) {
        STORE(lane->lock, lock);
    } else if ((lane = evalsnoop_pages(sizeof *lane))) {
        const struct evalsnoop_lane *latest = lane_at(evalsnoop_control.lanes);
        lane->lock = lock;
        lane->view = (struct evalsnoop_lane_view){
            .next = evalsnoop_control.lanes,
            .number = latest ? latest->view.number + 1 : 0,
            .pairs = ADDRESS(&lane->counters.pairs),
            .opcode_ids = ADDRESS(evalsnoop_control.opcode_ids),
            .counters = ADDRESS(lane->counters.objects),
            .counter_count = 2 * EVALSNOOP_TYPE_CACHE_SIZE + EVALSNOOP_SIZE_CLASSES,
            .waiters = ADDRESS(lane->waiters),
        };
        STORE(evalsnoop_control.lanes, ADDRESS(&lane->view));
    }
    evalsnoop_unlock(&list_lock);
    return lane;
}

static void flush_if_old(struct evalsnoop_lane *lane, uint64_t now)
{
    if (minus(now, lane->flushed_ns) > evalsnoop_flush_interval(lane))
        evalsnoop_flush(lane);
}

/* Runs `action` on every lane that no other thread is inside. Returns whether that was all. */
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

/* Nobody may ever enter the lane again, to give that tracer's memory back. */
static void drop_departed(struct evalsnoop_lane *lane)
{
    for (int number = 0; number < EVALSNOOP_SLOTS; number++) {
        uint64_t token = lane->view.batches[number].token;
        if (token && token != evalsnoop_slot_in_force(number, NULL) &&
            lane != evalsnoop_thread.lane)
            evalsnoop_lane_update(lane);
    }
}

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
    if (lane->features & THREAD_FEATURES && evalsnoop_thread.named_since != lane->generation)
        evalsnoop_name_thread(lane);
    update_watch(lane);
    if (evalsnoop_thread.opcodes_since != lane->opcodes_since) {
        evalsnoop_thread.opcodes_since = lane->opcodes_since;
        evalsnoop_thread.previous_opcode = EVALSNOOP_NO_OPCODE;
    }
    /* Another lane may take the next call for attention. This one then learns at its first hook. */
    if (!lane->features)
        evalsnoop_thread.budget = 0;
}

/* The thread may be killed at any moment now, and must hold no lock then. */
static bool is_shut_out(void)
{
    const struct evalsnoop_thread *closer = LOAD(evalsnoop_closer);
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
    if (is_shut_out()) /* it may just have cleared the mail that said so */
        evalsnoop_leave();
}

void evalsnoop_enter(const void *lock)
{
    evalsnoop_leave();
    if (is_shut_out())
        return;
    struct evalsnoop_lane *lane = lock ? evalsnoop_find_lane(lock) : evalsnoop_thread.own_lane;
    if (!lane && !(lane = lock ? evalsnoop_new_lane(lock) : evalsnoop_own_lane()))
        return;
    /* The interpreter's lock excludes all but a thread that pays a short visit. */
    evalsnoop_lock(&lane->view.running);
    lane->view.activity++;
    evalsnoop_thread.lane = lane;
    evalsnoop_thread.counters = &lane->counters;
    lane->settling = true; /* nothing is its own yet: the time since the last hold is nobody's */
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
    /* A tracer that came while C code held the lock would miss that hold. */
    if (EVALSNOOP_UNLIKELY(has_missed_news(lane)) && offers_gil() && !is_shut_out())
        catch_up(lane);
    if (lane->features) {
        evalsnoop_settle(lane);
        /* Settling the time held has just read the clock. */
        bool has_time = lane->features & EVALSNOOP_FEATURE_GIL;
        flush_if_old(lane, has_time ? lane->view.holder.since_ns : evalsnoop_now_ns());
    }
    STORE(lane->view.holder.thread, 0);
    evalsnoop_thread.line_code = NULL;
    evalsnoop_thread.shadow = NULL;
    evalsnoop_thread.lane = NULL;
    evalsnoop_thread.counters = &unread;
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
    /* The tracers stay, to be told goodbye. What they knew by address is void. */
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
        STORE(evalsnoop_control.attention, 1); /* if the process goes on, it must say so */
    }
}

__attribute__((destructor)) void evalsnoop_goodbye(void)
{
    if (visit_lanes(evalsnoop_flush))
        visit_lanes(tell_goodbye);
}

/* What the child has inherited is the parent's to send. */
void evalsnoop_threads_after_fork(void)
{
    list_lock = 0;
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
