/* Batches, and moving a lane's shared counters into them. A flush always sends all that the lane
 * holds, so the loader can tell from one number whether a copy of its own is out of date. */
#include <string.h>

#include "runtime.h"

#define SHORTEST_INTERVAL_NS (250 * MILLISECOND)
/* Too short to overflow a 32-bit count: of opcodes or lines, and of anything that is timed. */
#define LONGEST_STEPPING_INTERVAL_NS (4000 * MILLISECOND)
#define LONGEST_INTERVAL_NS (30000 * MILLISECOND)

enum {
    FIRST_INDEX_BITS = 12,
    INTERVAL_PER_RECORD_NS = 40000, /* about a hundred times what the kernel takes to add one up */
};

/* The index is at most half full, and its size is a power of two. */
static size_t batch_bytes(uint32_t capacity)
{
    return (capacity + 1) * sizeof(struct evalsnoop_record) + sizeof(uint32_t) * 4 * capacity;
}

static size_t index_size(const struct batch *batch)
{
    return (size_t)1 << (64 - batch->shift);
}

bool evalsnoop_batch_init(struct batch *batch, uint32_t capacity)
{
    struct evalsnoop_record *records = evalsnoop_pages(batch_bytes(capacity));
    if (records)
        *batch = (struct batch){records, (uint32_t *)(records + 1 + capacity),
                                64 - FIRST_INDEX_BITS, capacity};
    return records != NULL;
}

void evalsnoop_batch_release(struct batch *batch)
{
    if (batch->records)
        evalsnoop_free_pages(batch->records, batch_bytes(batch->capacity));
}

/* BPF cannot bring a page back from swap. */
static void touch(const void *data, size_t size)
{
    for (size_t at = 0; at < size; at += 4096)
        (void)((volatile const char *)data)[at];
    (void)((volatile const char *)data)[size - 1];
}

static void send_batch(struct tracer *tracer)
{
    uint64_t count = tracer->view->count;
    if (!count)
        return;
    for (uint64_t sent = 0, size; sent < count; sent += size) {
        struct evalsnoop_record *records = tracer->batch.records + 1 + sent;
        size = count - sent < EVALSNOOP_BATCH_RECORDS ? count - sent : EVALSNOOP_BATCH_RECORDS;
        touch(records, size * sizeof *records);
        send_to(tracer, EVALSNOOP_MESSAGE_RECORDS, records, size);
        for (uint64_t i = 0; i < size; i++)
            records[i].key.tag = EVALSNOOP_KIND_NONE; /* hints still lead here */
    }
    memset(tracer->batch.index, 0, index_size(&tracer->batch) * sizeof *tracer->batch.index);
    tracer->view->count = 0;
}

static void share(struct evalsnoop_lane *lane, uint64_t feature,
                  const struct evalsnoop_record *record)
{
    FOR_EACH_TRACER (tracer, lane, feature) {
        if (tracer->view->count == tracer->batch.capacity)
            send_batch(tracer);
        tracer->batch.records[++tracer->view->count] = *record;
    }
}

static void sweep_pairs(struct evalsnoop_lane *lane)
{
    for (unsigned opcode = 0; opcode < EVALSNOOP_OPCODES; opcode++) {
        if (!evalsnoop_control.opcode_ids[opcode])
            continue;
        __u32 *counts = lane->counters.pairs.counts[opcode];
        for (unsigned previous = 0; previous <= EVALSNOOP_NO_OPCODE; previous++) {
            if (!counts[previous])
                continue;
            struct evalsnoop_record record = evalsnoop_pair_record(
                evalsnoop_control.opcode_ids, opcode, previous, counts[previous]);
            share(lane, EVALSNOOP_FEATURE_OPCODES, &record);
            counts[previous] = 0;
        }
    }
}

static void sweep_allocations(struct evalsnoop_lane *lane, struct evalsnoop_record *record)
{
    if (record->count) {
        share(lane, EVALSNOOP_FEATURE_ALLOCS, record);
        record->count = record->sum[0] = 0;
    }
}

static void sweep_allocs(struct evalsnoop_lane *lane)
{
    struct evalsnoop_counters *counters = &lane->counters;
    for (size_t i = 0; i < EVALSNOOP_SIZE_CLASSES; i++)
        sweep_allocations(lane, &counters->requests[i]);
    for (size_t i = 0; i < EVALSNOOP_TYPE_SLOTS; i++) {
        sweep_allocations(lane, &counters->objects[i]);
        sweep_allocations(lane, &counters->deaths[i]);
        counters->types[i] = NULL; /* the hottest types will be the first to come back */
    }
}

void evalsnoop_settle(struct evalsnoop_lane *lane)
{
    /* A batch may fill up meanwhile, and a flush comes back here. */
    if (lane != evalsnoop_thread.lane || lane->settling)
        return;
    lane->settling = true;
    if (lane->features & EVALSNOOP_FEATURE_GIL)
        evalsnoop_gil_settle(lane);
    if (lane->lines.dirty)
        evalsnoop_lines_sweep(lane);
    lane->settling = false;
}

void evalsnoop_send_events(struct tracer *tracer)
{
    uint64_t count = tracer->view->event_count;
    if (count) {
        touch(tracer->events, count * sizeof *tracer->events);
        send_to(tracer, EVALSNOOP_MESSAGE_EVENTS, tracer->events, count);
        STORE(tracer->view->event_count, 0);
    }
}

void evalsnoop_flush(struct evalsnoop_lane *lane)
{
    if (!lane->features)
        return;
    evalsnoop_settle(lane);
    begin_moving(lane);
    if (lane->features & EVALSNOOP_FEATURE_OPCODES)
        sweep_pairs(lane);
    if (lane->features & EVALSNOOP_FEATURE_ALLOCS)
        sweep_allocs(lane);
    FOR_EACH_TRACER (tracer, lane, ANY_FEATURE) {
        send_batch(tracer);
        evalsnoop_send_events(tracer);
    }
    lane->flushed_ns = evalsnoop_now_ns();
    end_moving(lane);
}

/* The more there is to send, the less often, so that flushing takes a fixed share of the time. */
uint64_t evalsnoop_flush_interval(const struct evalsnoop_lane *lane)
{
    uint64_t interval = 0;
    for (int number = 0; number < EVALSNOOP_SLOTS; number++)
        interval += lane->view.batches[number].count * INTERVAL_PER_RECORD_NS;
    if (interval < SHORTEST_INTERVAL_NS)
        return SHORTEST_INTERVAL_NS;
    uint64_t longest = lane->features & (EVALSNOOP_FEATURE_OPCODES | EVALSNOOP_FEATURE_LINES)
                           ? LONGEST_STEPPING_INTERVAL_NS
                           : LONGEST_INTERVAL_NS;
    return interval < longest ? interval : longest;
}

/* The entry of the index that has this key, or else the free one where it belongs. */
EVALSNOOP_INLINE uint32_t *search(const struct batch *batch, uint32_t tag, uint64_t id,
                                  uint64_t other)
{
    uint32_t *entry = index_entry(batch, tag, id, other);
    while (*entry && !has_key(record_in(batch, *entry), tag, id, other))
        if (++entry == batch->index + index_size(batch))
            entry = batch->index;
    return entry;
}

static void double_index(struct batch *batch, uint64_t count)
{
    memset(batch->index, 0, index_size(batch) * sizeof *batch->index);
    batch->shift--;
    for (uint64_t number = 1; number <= count; number++) {
        const struct evalsnoop_key *key = &batch->records[number].key;
        *search(batch, key->tag, key->id, key->other) = (uint32_t)(number * sizeof *batch->records);
    }
}

static __attribute__((noinline)) uint32_t add_record(struct tracer *tracer, uint32_t tag,
                                                     uint64_t id, uint64_t other)
{
    struct batch *batch = &tracer->batch;
    if (tracer->view->count == batch->capacity)
        evalsnoop_flush(tracer->lane);
    if (tracer->view->count == index_size(batch) / 2)
        double_index(batch, tracer->view->count);
    uint64_t number = tracer->view->count + 1;
    batch->records[number] =
        (struct evalsnoop_record){.key = {id, other, tag, 0}, .min = UINT64_MAX};
    STORE(tracer->view->count, number);
    return *search(batch, tag, id, other) = (uint32_t)(number * sizeof *batch->records);
}

uint32_t evalsnoop_find_record(struct tracer *tracer, uint32_t tag, uint64_t id, uint64_t other)
{
    uint32_t place = *search(&tracer->batch, tag, id, other);
    return place ? place : add_record(tracer, tag, id, other);
}
