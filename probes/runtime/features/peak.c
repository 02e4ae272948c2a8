/* The peak: the moment at which the sampled blocks add up to most.
 *
 * A peak can come and go between two flushes, and the process can be killed on the way up. So it is
 * found here, at each sample, and the tracer is never more than its last batch behind. Copying what
 * every stack holds at each new peak would cost too much, since a program that grows reaches one
 * with every sample. Instead, a stack's takings and freeings are kept back, and go into the batch
 * only when a new peak is reached. The tracer adds up all that it is sent, and that is what each
 * stack held at the latest peak. Each sample is sent at most twice, however many peaks there are.
 *
 * Memory runs out for a process and not for one of its interpreters. So all lanes share this state,
 * under a lock that only samples take. */
#include "peak.h"

#include <string.h>

#include "../core/batch.h"

enum {
    /* The level is recorded by periods, which are at least about a millisecond long. They grow with
     * the time traced, so that a long run sends few records. */
    SHORTEST_PERIOD_NS = 1 << 20,
    PERIODS_PER_AGE_BITS = 10,
};

/* What one stack has done since the latest peak. It is dropped when that comes to nothing, so there
 * are never more of these than samples that are held now or were held then. */
struct change {
    struct node node;            /* the key is the stack's id */
    struct change *next, **link; /* in the list of all changes */
    struct amount taken, freed;
};

static uint32_t lock;
static struct {
    uint64_t token; /* of the tracer that this is for, or 0 */
    unsigned shares;
    uint64_t began_ns;
    uint64_t held, most; /* bytes */
    struct table by_stack;
    struct change *changes;
} peak;

static void drop_all(void)
{
    evalsnoop_table_release(&peak.by_stack);
    memset(&peak, 0, sizeof peak);
}

/* An idle lane may still have a share for a tracer that has gone. That share is ignored. */
bool evalsnoop_peak_join(const struct share *share)
{
    evalsnoop_lock(&lock);
    if (peak.token != share->slot.token) {
        drop_all();
        peak.began_ns = evalsnoop_now_ns();
        if (evalsnoop_table_init(&peak.by_stack, sizeof(struct change)))
            peak.token = share->slot.token;
    }
    bool has_joined = peak.token != 0;
    peak.shares += has_joined;
    evalsnoop_unlock(&lock);
    return has_joined;
}

void evalsnoop_peak_leave(const struct share *share)
{
    evalsnoop_lock(&lock);
    if (peak.token == share->slot.token && --peak.shares == 0)
        drop_all();
    evalsnoop_unlock(&lock);
}

/* If another thread held the lock, the table may be half changed, and is left where it is. */
void evalsnoop_peak_after_fork(void)
{
    if (lock)
        memset(&peak, 0, sizeof peak);
    drop_all();
    lock = 0;
}

/* NULL if there is no memory. */
static struct change *change_of(uint64_t stack)
{
    const void *key = (const void *)(uintptr_t)stack;
    struct change *change = (struct change *)table_find(&peak.by_stack, key);
    if (change || !(change = (struct change *)table_add(&peak.by_stack, key)))
        return change;
    *change = (struct change){change->node, .next = peak.changes, .link = &peak.changes};
    if (peak.changes)
        peak.changes->link = &change->next;
    return peak.changes = change;
}

static void drop_change(struct change *change)
{
    *change->link = change->next;
    if (change->next)
        change->next->link = change->link;
    table_remove(&peak.by_stack, &change->node);
}

static void add_to_change(struct change *change, struct amount *side, struct amount sample)
{
    side->samples += sample.samples;
    side->bytes += sample.bytes;
    side->requests += sample.requests;
    if (memcmp(&change->taken, &change->freed, sizeof sample) == 0)
        drop_change(change);
}

static void record_samples(struct share *share, uint32_t kind, uint64_t stack, struct amount amount)
{
    if (!amount.samples)
        return;
    struct evalsnoop_record *record = record_for(share, kind, stack, 0);
    record->count += amount.samples;
    record->sum[0] += amount.bytes;
    record->sum[1] += amount.requests;
}

static void record_peak(struct share *share, uint64_t now)
{
    peak.most = peak.held;
    for (struct change *change; (change = peak.changes); drop_change(change)) {
        uint64_t stack = ADDRESS(change->node.key);
        record_samples(share, EVALSNOOP_KIND_FREED_BY_PEAK, stack, change->freed);
        record_samples(share, EVALSNOOP_KIND_TAKEN_BY_PEAK, stack, change->taken);
    }
    struct evalsnoop_record *record = record_for(share, EVALSNOOP_KIND_PEAK, 0, 0);
    record->max = now;
    record->count++;
}

/* Changes the bytes that are held. Returns the time. */
static uint64_t move_level(struct share *share, uint64_t taken, uint64_t freed)
{
    uint64_t now = evalsnoop_now_ns(), highest = peak.held + taken;
    uint64_t length = minus(now, peak.began_ns) >> PERIODS_PER_AGE_BITS | SHORTEST_PERIOD_NS;
    unsigned bits = 63 - (unsigned)__builtin_clzll(length);
    struct evalsnoop_record *record =
        record_for(share, EVALSNOOP_KIND_HELD, now >> bits << bits, 0);
    peak.held = highest - freed;
    record->max = highest > record->max ? highest : record->max;
    record->count++;
    record->sum[0] += taken;
    record->sum[1] += freed;
    return now;
}

bool evalsnoop_peak_take(struct share *share, uint64_t stack, struct amount sample)
{
    evalsnoop_lock(&lock);
    struct change *change = peak.token == share->slot.token ? change_of(stack) : NULL;
    if (change) {
        add_to_change(change, &change->taken, sample);
        uint64_t now = move_level(share, sample.bytes, 0);
        if (peak.held > peak.most)
            record_peak(share, now);
    }
    evalsnoop_unlock(&lock);
    return change != NULL;
}

void evalsnoop_peak_free(struct share *share, uint64_t stack, struct amount sample)
{
    evalsnoop_lock(&lock);
    struct change *change = peak.token == share->slot.token ? change_of(stack) : NULL;
    if (change) {
        add_to_change(change, &change->freed, sample);
        move_level(share, 0, sample.bytes);
    } else {
        count_no_memory(share);
    }
    evalsnoop_unlock(&lock);
}
