/* Batches, and moving a lane's shared counters into them. A flush always sends all that the lane
 * holds, so the loader can tell from one number whether a copy of its own is out of date. */
#include "runtime.h"

enum {
    RECORDS_PER_PAGE = 4096 / sizeof(struct evalsnoop_record),
};

static void send_batch(struct tracer *tracer)
{
    uint64_t count = tracer->view->count;
    if (!count)
        return;
    /* BPF cannot bring a page back from swap. */
    for (uint64_t i = 0; i < count + RECORDS_PER_PAGE; i += RECORDS_PER_PAGE)
        (void)*(volatile const __u32 *)&tracer->records[i < count ? i : count - 1].buckets[7];
    send_to(tracer, EVALSNOOP_MESSAGE_RECORDS, tracer->records, count);
    for (uint64_t i = 0; i < count; i++)
        tracer->records[i].key.tag = EVALSNOOP_KIND_NONE;
    tracer->view->count = 0;
}

static void share(struct evalsnoop_lane *lane, uint64_t feature,
                  const struct evalsnoop_record *record)
{
    FOR_EACH_TRACER(tracer, lane, feature)
    {
        if (tracer->view->count == EVALSNOOP_BATCH_RECORDS)
            send_batch(tracer);
        tracer->records[tracer->view->count++] = *record;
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
        counters->types[i] = NULL; /* the hottest types will be the first to come back */
    }
}

void evalsnoop_flush(struct evalsnoop_lane *lane)
{
    if (!lane->features)
        return;
    begin_moving(lane);
    if (lane->features & EVALSNOOP_FEATURE_OPCODES)
        sweep_pairs(lane);
    if (lane->features & EVALSNOOP_FEATURE_ALLOCS)
        sweep_allocs(lane);
    FOR_EACH_TRACER(tracer, lane, ANY_FEATURE)
    send_batch(tracer);
    lane->flushed_ns = evalsnoop_now_ns();
    end_moving(lane);
}

struct evalsnoop_record *evalsnoop_new_record(struct tracer *tracer, uint32_t tag, uint64_t id,
                                              uint64_t other)
{
    if (tracer->view->count == EVALSNOOP_BATCH_RECORDS)
        evalsnoop_flush(tracer->lane);
    uint64_t place = tracer->view->count;
    tracer->records[place] = (struct evalsnoop_record){.key = {id, other, tag}, .min = UINT64_MAX};
    tracer->index[batch_index_of(tag, id, other)] = (uint16_t)place;
    STORE(tracer->view->count, place + 1);
    return &tracer->records[place];
}
