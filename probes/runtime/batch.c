/* Batches, and moving a lane's shared counters into them. A flush always sends all that the lane
 * holds, so the loader can tell from one number whether a copy of its own is out of date. */
#include "runtime.h"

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
    touch(tracer->records, count * sizeof *tracer->records);
    send_to(tracer, EVALSNOOP_MESSAGE_RECORDS, tracer->records, count);
    for (uint64_t i = 0; i < count; i++)
        tracer->records[i].key.tag = EVALSNOOP_KIND_NONE;
    tracer->view->count = 0;
}

static void share(struct evalsnoop_lane *lane, uint64_t feature,
                  const struct evalsnoop_record *record)
{
    FOR_EACH_TRACER (tracer, lane, feature) {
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

struct evalsnoop_record *evalsnoop_new_record(struct tracer *tracer, uint32_t tag, uint64_t id,
                                              uint64_t other)
{
    if (tracer->view->count == EVALSNOOP_BATCH_RECORDS)
        evalsnoop_flush(tracer->lane);
    uint64_t place = tracer->view->count;
    tracer->records[place] =
        (struct evalsnoop_record){.key = {id, other, tag, 0}, .min = UINT64_MAX};
    tracer->index[batch_index_of(tag, id, other)] = (uint16_t)place;
    STORE(tracer->view->count, place + 1);
    return &tracer->records[place];
}
