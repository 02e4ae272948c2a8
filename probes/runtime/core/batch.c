/* Batches of records, and flushing them.
 *
 * A hit of a probe costs as much as a hundred opcodes, so events with the same key are summed into
 * one record, and BPF reads many records at one hit. A flush always sends all that the lane holds.
 * So the loader, which also reads lanes, can tell from the lane's sequence number alone whether
 * what it read has since been sent.
 *
 * If the process is killed, BPF reads the lane as it stands. So each change here takes effect by
 * one store, which comes last. */
#include "batch.h"

#include <string.h>

#include "site_table.h"
#include "usdt.h"

#define SHORTEST_INTERVAL_NS (250 * MILLISECOND)
/* These are short enough that no 32-bit count can overflow between flushes: the first for counts of
 * opcodes or lines, and the second for the buckets of anything that is timed. */
#define LONGEST_STEPPING_INTERVAL_NS (4000 * MILLISECOND)
#define LONGEST_INTERVAL_NS (30000 * MILLISECOND)

enum {
    FIRST_INDEX_BITS = 12,
    INTERVAL_PER_RECORD_NS = 160000, /* some 300 times what it takes to make one and add it up */
    INTERVAL_PER_SITE_NS = 20000,    /* less, since many have nothing to add */
};

void (*evalsnoop_before_flush)(struct evalsnoop_lane *lane);

static size_t index_bytes(const struct batch *batch)
{
    return sizeof *batch->index * 2 * batch->capacity;
}

static size_t batch_bytes(const struct batch *batch)
{
    return (batch->capacity + 1) * sizeof *batch->records + index_bytes(batch);
}

static bool map_batch(struct batch *batch, unsigned index_bits, void *(*get_pages)(size_t))
{
    *batch = (struct batch){.shift = 64 - index_bits, .capacity = 1U << (index_bits - 1)};
    batch->records = get_pages(batch_bytes(batch));
    if (batch->records)
        batch->index = (uint32_t *)(batch->records + 1 + batch->capacity);
    return batch->records != NULL;
}

bool evalsnoop_batch_init(struct batch *batch)
{
    return map_batch(batch, FIRST_INDEX_BITS, evalsnoop_pages);
}

void evalsnoop_batch_release(struct batch *batch)
{
    if (batch->records)
        evalsnoop_free_pages(batch->records, batch_bytes(batch));
}

/* A large batch is sent in parts, so that the kernel never works long without a break. */
static void send_batch(struct share *share)
{
    struct evalsnoop_record *records = share->batch.records + 1;
    uint64_t count = share->view->count, sent = 0;
    if (!count && !share->lane->view.site_count &&
        !(share->features & (EVALSNOOP_FEATURE_OPCODES | EVALSNOOP_FEATURE_ALLOCS)))
        return;
    do {
        uint64_t end =
            count - sent < EVALSNOOP_BATCH_RECORDS ? count : sent + EVALSNOOP_BATCH_RECORDS;
        evalsnoop_touch(records + sent, (end - sent) * sizeof *records);
        send_to(share, EVALSNOOP_MESSAGE_FLUSH, &share->lane->view, end);
        for (; sent < end; sent++)
            records[sent].key.tag = EVALSNOOP_KIND_NONE; /* so that no old hint matches */
    } while (sent < count);
    if (count)
        memset(share->batch.index, 0, index_bytes(&share->batch));
    STORE(share->view->count, 0);
}

void evalsnoop_touch_counters(const struct evalsnoop_lane *lane)
{
    if (lane->features & EVALSNOOP_FEATURE_OPCODES) {
        evalsnoop_touch(&lane->counters.pairs, sizeof lane->counters.pairs);
        evalsnoop_touch(evalsnoop_control.opcode_ids, sizeof evalsnoop_control.opcode_ids);
    }
    if (lane->features & EVALSNOOP_FEATURE_ALLOCS)
        evalsnoop_touch(lane->counters.objects,
                        lane->view.counter_count * sizeof *lane->counters.objects);
}

/* The next two write only where there is a count, so that unused pages take no memory. */

static void clear_pairs(struct evalsnoop_pairs *pairs)
{
    static const __u32 none[EVALSNOOP_OPCODES + 1];
    for (unsigned opcode = 0; opcode < EVALSNOOP_OPCODES; opcode++)
        if (memcmp(pairs->counts[opcode], none, sizeof none) != 0)
            memset(pairs->counts[opcode], 0, sizeof none);
}

static void clear_records(struct evalsnoop_record *records, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (records[i].count)
            records[i].count = records[i].sum[0] = 0;
}

static void clear_allocs(struct evalsnoop_counters *counters)
{
    clear_records(counters->requests, EVALSNOOP_SIZE_CLASSES);
    clear_records(counters->objects, EVALSNOOP_TYPE_CACHE_SIZE);
    clear_records(counters->deaths, EVALSNOOP_TYPE_CACHE_SIZE);
    /* Emptying the cache lets the types that are busiest now claim its entries, since they come
     * first. */
    memset(counters->types, 0, sizeof counters->types);
}

void evalsnoop_send_events(struct share *share)
{
    uint64_t count = share->view->event_count;
    if (count) {
        evalsnoop_touch(share->events, count * sizeof *share->events);
        send_to(share, EVALSNOOP_MESSAGE_EVENTS, share->events, count);
        STORE(share->view->event_count, 0);
    }
}

/* So that each batch has the longest slice of every coroutine that ran in its time. */
static void lower_floors(struct share *share)
{
    for (size_t i = 0; i < bucket_count(&share->known); i++)
        for (struct node *node = share->known.buckets[i]; node; node = node->next)
            if (((struct known *)node)->flags & EVALSNOOP_EVENT_COROUTINE)
                ((struct known *)node)->stretch_floor = 0;
    share->has_raised_floors = false;
}

void evalsnoop_flush(struct evalsnoop_lane *lane)
{
    if (!lane->features)
        return;
    evalsnoop_before_flush(lane);
    begin_moving(lane);
    evalsnoop_touch_counters(lane);
    evalsnoop_sites_settle(lane);
    FOR_EACH_SHARE (share, lane, ANY_FEATURE) {
        send_batch(share);
        if (share->has_raised_floors)
            lower_floors(share);
        evalsnoop_send_events(share);
    }
    if (lane->features & EVALSNOOP_FEATURE_OPCODES)
        clear_pairs(&lane->counters.pairs);
    if (lane->features & EVALSNOOP_FEATURE_ALLOCS)
        clear_allocs(&lane->counters);
    evalsnoop_sites_clear(lane);
    lane->flushed_ns = evalsnoop_now_ns();
    end_moving(lane);
}

/* The more there is to send, the less often, so that flushing takes a fixed share of the time. */
uint64_t evalsnoop_flush_interval(const struct evalsnoop_lane *lane)
{
    if (lane->lines.unswept > EVALSNOOP_MAX_UNSWEPT_LINES / 2)
        return 0;
    /* Lines enter a batch only as it is flushed. There will be about as many as last time. */
    uint64_t interval =
        lane->view.site_count * INTERVAL_PER_SITE_NS + lane->lines.swept * INTERVAL_PER_RECORD_NS;
    for (int number = 0; number < EVALSNOOP_SLOTS; number++)
        interval += lane->view.batches[number].count * INTERVAL_PER_RECORD_NS;
    if (interval < SHORTEST_INTERVAL_NS)
        return SHORTEST_INTERVAL_NS;
    uint64_t longest = lane->features & (EVALSNOOP_FEATURE_OPCODES | EVALSNOOP_FEATURE_LINES |
                                         EVALSNOOP_FEATURE_SITES)
                           ? LONGEST_STEPPING_INTERVAL_NS
                           : LONGEST_INTERVAL_NS;
    return interval < longest ? interval : longest;
}

/* Events are summed only as long as every busy key has its record in the batch. So a full batch
 * grows, if the tracer's limit and the memory allow. Returns whether it has. */
static bool double_batch(struct share *share)
{
    struct batch old = share->batch, larger;
    if (old.capacity >= evalsnoop_held_records(&share->slot) ||
        !map_batch(&larger, 64 - old.shift + 1, evalsnoop_spare_pages))
        return false;
    for (uint32_t number = 1; number <= old.capacity; number++) {
        const struct evalsnoop_key *key = &old.records[number].key;
        larger.records[number] = old.records[number];
        *search_index(&larger, key->tag, key->id, key->other) =
            (uint32_t)(number * sizeof *old.records);
    }
    begin_moving(share->lane);
    share->batch = larger;
    STORE(share->view->records, ADDRESS(larger.records + 1));
    end_moving(share->lane);
    evalsnoop_batch_release(&old);
    return true;
}

static __attribute__((noinline)) uint32_t add_record(struct share *share, uint32_t tag, uint64_t id,
                                                     uint64_t other)
{
    struct batch *batch = &share->batch;
    if (share->view->count == batch->capacity && !double_batch(share))
        evalsnoop_flush(share->lane);
    uint64_t number = share->view->count + 1;
    batch->records[number] =
        (struct evalsnoop_record){.key = {id, other, tag, 0}, .min = UINT64_MAX};
    STORE(share->view->count, number);
    return *search_index(batch, tag, id, other) = (uint32_t)(number * sizeof *batch->records);
}

uint32_t evalsnoop_find_record(struct share *share, uint32_t tag, uint64_t id, uint64_t other)
{
    uint32_t offset = *search_index(&share->batch, tag, id, other);
    return offset ? offset : add_record(share, tag, id, other);
}
