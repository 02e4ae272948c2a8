/* Threads that run with no common lock, each in a lane of its own.
 *
 * With a GIL, the thread that notices a tracer or frees some code holds the only lane that must
 * know. Here the others run on, so they get mail: a flag in their thread-local storage, which they
 * test beside the call for attention, and a list of freed addresses. A lane whose thread is blocked
 * would never read that list, so the sender steps into it and does the work itself. */
#include <pthread.h>
#include <string.h>

#include "runtime.h"

#define LONGEST_CLOSING_NS (1000 * MILLISECOND)

enum {
    FIRST_INBOX_BYTES = 4096,
    MAX_INBOX_BYTES = 1 << 20, /* for a thread that stays in machine code */
};

const struct evalsnoop_thread *evalsnoop_closer;

static pthread_key_t thread_end;

static void set_owner(struct evalsnoop_lane *lane, struct evalsnoop_thread *owner)
{
    evalsnoop_lock(&lane->mailbox.lock);
    lane->mailbox.owner = owner;
    evalsnoop_unlock(&lane->mailbox.lock);
}

/* The lane keeps its data and what it knows, for the next thread. */
static void on_thread_end(void *address)
{
    struct evalsnoop_lane *lane = address;
    evalsnoop_thread.sampled.may_have_frames = false;
    evalsnoop_leave();
    evalsnoop_thread.own_lane = NULL;
    set_owner(lane, NULL);
    STORE(lane->lock, NULL);
}

/* pthread_once() always calls futex(), which a seccomp filter for one thread may not allow. */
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

struct evalsnoop_lane *evalsnoop_own_lane(void)
{
    struct evalsnoop_lane *lane = evalsnoop_new_lane(&evalsnoop_thread);
    if (lane) {
        create_key_once();
        pthread_setspecific(thread_end, lane);
        set_owner(lane, &evalsnoop_thread);
    }
    return evalsnoop_thread.own_lane = lane;
}

static void ring(struct mailbox *mailbox)
{
    if (mailbox->owner)
        STORE(mailbox->owner->mail, 1);
}

void evalsnoop_wake_lanes(void)
{
    FOR_EACH_LANE (lane) {
        evalsnoop_lock(&lane->mailbox.lock);
        ring(&lane->mailbox);
        evalsnoop_unlock(&lane->mailbox.lock);
    }
}

static void forget(const void *address)
{
    evalsnoop_drop_frame(address);
    evalsnoop_forget(address);
}

void evalsnoop_read_mail(struct evalsnoop_lane *lane)
{
    evalsnoop_lock(&lane->mailbox.lock);
    struct inbox inbox = lane->mailbox.inbox;
    lane->mailbox.inbox = (struct inbox){.freed = NULL};
    evalsnoop_unlock(&lane->mailbox.lock);
    for (size_t i = 0; i < inbox.count; i++)
        forget(inbox.freed[i]);
    if (inbox.freed)
        evalsnoop_free_pages(inbox.freed, inbox.bytes);
    if (inbox.overflowed) {
        evalsnoop_flush(lane);
        evalsnoop_lane_forget_all(lane);
        FOR_EACH_SHARE (share, lane, ANY_FEATURE)
            count_no_memory(share);
    }
}

static bool make_room(struct inbox *inbox)
{
    if (inbox->count * sizeof *inbox->freed < inbox->bytes)
        return true;
    size_t bytes = inbox->bytes ? 2 * inbox->bytes : FIRST_INBOX_BYTES;
    const void **freed = bytes <= MAX_INBOX_BYTES ? evalsnoop_pages(bytes) : NULL;
    if (!freed)
        return false;
    if (inbox->freed) {
        memcpy(freed, inbox->freed, inbox->bytes);
        evalsnoop_free_pages(inbox->freed, inbox->bytes);
    }
    inbox->freed = freed;
    inbox->bytes = bytes;
    return true;
}

static void post(struct mailbox *mailbox, const void *address)
{
    evalsnoop_lock(&mailbox->lock);
    if (make_room(&mailbox->inbox))
        mailbox->inbox.freed[mailbox->inbox.count++] = address;
    else
        mailbox->inbox.overflowed = true;
    STORE(mailbox->inbox.is_due, true);
    ring(mailbox);
    evalsnoop_unlock(&mailbox->lock);
}

/* The caller is visiting the lane. */
static void forget_in(struct evalsnoop_lane *lane, const void *address)
{
    struct evalsnoop_lane *own = evalsnoop_thread.lane;
    struct evalsnoop_counters *own_counters = evalsnoop_thread.counters;
    evalsnoop_thread.lane = lane;
    evalsnoop_thread.counters = &lane->counters;
    lane->view.activity++;
    if (LOAD(lane->mailbox.inbox.is_due))
        evalsnoop_read_mail(lane);
    forget(address);
    evalsnoop_thread.lane = own;
    evalsnoop_thread.counters = own_counters;
}

void evalsnoop_forget_everywhere(const void *address)
{
    FOR_EACH_LANE (lane) {
        if (begin_visit(lane)) {
            forget_in(lane, address);
            end_visit(lane);
        } else {
            post(&lane->mailbox, address);
        }
    }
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
    __atomic_store_n(&evalsnoop_closer, &evalsnoop_thread, __ATOMIC_SEQ_CST);
    evalsnoop_wake_lanes();
    bool is_traced = false;
    for (int number = 0; number < EVALSNOOP_SLOTS; number++)
        is_traced |= evalsnoop_slot_in_force(number, NULL) != 0;
    uint64_t began = is_traced ? evalsnoop_now_ns() : 0;
    while (is_traced && is_another_counting() && evalsnoop_now_ns() - began < LONGEST_CLOSING_NS)
        evalsnoop_nap();
    evalsnoop_goodbye();
}

void evalsnoop_mailbox_after_fork(struct evalsnoop_lane *lane)
{
    bool is_orphan = lane->mailbox.owner && lane != evalsnoop_thread.own_lane;
    lane->mailbox = (struct mailbox){.owner = is_orphan ? NULL : lane->mailbox.owner};
    if (is_orphan)
        lane->lock = NULL;
}
