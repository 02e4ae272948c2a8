/* Adding tracers to a lane, and removing them. */
#include <string.h>

#include "calls.h"

static void free_tracer(struct tracer *tracer)
{
    evalsnoop_batch_release(&tracer->batch);
    evalsnoop_table_release(&tracer->known);
    evalsnoop_table_release(&tracer->calls);
    evalsnoop_callers_release(tracer);
    evalsnoop_shadows_release(tracer);
    if (tracer->live)
        evalsnoop_live_free(tracer->live);
    evalsnoop_free_pages(tracer, sizeof *tracer);
}

static void add_tracer(struct evalsnoop_lane *lane, int number, uint64_t token)
{
    struct tracer *tracer = evalsnoop_pages(sizeof *tracer);
    if (!tracer || !evalsnoop_table_init(&tracer->known, sizeof(struct known)) ||
        !evalsnoop_table_init(&tracer->calls, sizeof(struct call)) ||
        evalsnoop_slot_in_force(number, &tracer->slot) != token ||
        !evalsnoop_batch_init(&tracer->batch) ||
        (tracer->slot.features & EVALSNOOP_FEATURE_LIVE &&
         !(tracer->live = evalsnoop_live_new(tracer)))) {
        if (tracer)
            free_tracer(tracer);
        /* Or the slot has just gone, and nobody listens. */
        evalsnoop_send(
            &(struct evalsnoop_message){.kind = EVALSNOOP_MESSAGE_NO_MEMORY, .token = token});
        return;
    }
    tracer->lane = lane;
    tracer->features = tracer->slot.features;
    tracer->tick_scale = tracer->slot.tick_scale;
    uint64_t now = evalsnoop_now_ns();
    tracer->since_ns = tracer->slot.since_ns < now ? tracer->slot.since_ns : now;
    tracer->view = &lane->view.batches[number];
    *tracer->view = (struct evalsnoop_batch_view){.records = ADDRESS(tracer->batch.records + 1),
                                                  .events = ADDRESS(tracer->events)};
    lane->view.announced = false;
    STORE(tracer->view->token, token);
    lane->tracers[number] = tracer;
    if (tracer->features & (EVALSNOOP_FEATURE_OPCODES | EVALSNOOP_FEATURE_PROFILE))
        evalsnoop_name_opcodes(tracer);
}

static void remove_tracer(struct evalsnoop_lane *lane, int number, bool release)
{
    struct tracer *tracer = lane->tracers[number];
    lane->view.batches[number] = (struct evalsnoop_batch_view){0};
    lane->tracers[number] = NULL;
    if (tracer && release)
        free_tracer(tracer);
}

/* The counters start from nothing for every new set of tracers. */
static void reset(struct evalsnoop_lane *lane)
{
    uint64_t before = lane->features;
    lane->features = 0;
    lane->timing = NULL;
    lane->live = NULL;
    FOR_EACH_TRACER (tracer, lane, EVALSNOOP_FEATURE_LIVE)
        lane->live = tracer->live; /* loaders see to it that there is only one */
    FOR_EACH_TRACER (tracer, lane, ANY_FEATURE)
        lane->features |= tracer->features;
    FOR_EACH_TRACER (tracer, lane, EVALSNOOP_FEATURE_CALLS) {
        tracer->next_timing = lane->timing;
        lane->timing = tracer;
    }
    if (lane->features & ~before & EVALSNOOP_FEATURE_OPCODES)
        lane->opcodes_since = lane->generation;
    evalsnoop_clear_pages(&lane->counters, offsetof(struct evalsnoop_lane, view));
    if (lane->features & EVALSNOOP_FEATURE_ALLOCS)
        evalsnoop_label_size_classes(&lane->counters);
    evalsnoop_touch_counters(lane);
    evalsnoop_sampling_reset(lane);
    evalsnoop_lines_release(lane);
    lane->short_holds_ns = lane->next_holder_sample_ns = 0;
    lane->flushed_ns = lane->view.holder.since_ns = evalsnoop_now_ns();
}

void evalsnoop_lane_update(struct evalsnoop_lane *lane)
{
    bool is_in_hold = lane == evalsnoop_thread.lane && !lane->settling;
    uint64_t hold_began = lane->view.holder.since_ns;
    unsigned added = 0;
    evalsnoop_flush(lane);
    begin_moving(lane);
    lane->generation = LOAD(evalsnoop_generation);
    for (int number = 0; number < EVALSNOOP_SLOTS; number++) {
        uint64_t token = evalsnoop_slot_in_force(number, NULL);
        if (token == lane->view.batches[number].token)
            continue;
        if (lane->tracers[number])
            send_to(lane->tracers[number], EVALSNOOP_MESSAGE_GOODBYE, NULL, 0);
        remove_tracer(lane, number, true);
        if (token)
            add_tracer(lane, number, token);
        added |= 1U << number;
    }
    reset(lane);
    if (!(lane->features & EVALSNOOP_FEATURE_LINES))
        evalsnoop_files_release(lane);
    end_moving(lane);
    FOR_EACH_TRACER (tracer, lane, EVALSNOOP_FEATURE_GIL)
        if (is_in_hold && added >> slot_of(tracer) & 1 && tracer->since_ns)
            evalsnoop_gil_backdate(tracer, hold_began);
}

void evalsnoop_lane_abandon(struct evalsnoop_lane *lane, bool is_intact)
{
    if (!lane->generation && is_intact)
        return;
    for (int number = 0; number < EVALSNOOP_SLOTS; number++)
        remove_tracer(lane, number, is_intact);
    if (!is_intact) {
        lane->lines = (struct line_maps){.garbage = 0};
        lane->files = (struct files){.arena.size = 0};
    }
    lane->generation = 0;
    lane->settling = false;
    lane->view.sequence = 0;
    reset(lane);
}

void evalsnoop_lane_forget_all(struct evalsnoop_lane *lane)
{
    if (!lane->generation)
        return;
    FOR_EACH_TRACER (tracer, lane, ANY_FEATURE) {
        evalsnoop_table_empty(&tracer->known);
        evalsnoop_table_empty(&tracer->calls);
        evalsnoop_shadows_release(tracer);
        evalsnoop_callers_release(tracer);
    }
    evalsnoop_lines_release(lane);
    memset(lane->counters.ignored, 0, sizeof lane->counters.ignored);
    memset(lane->counters.types, 0, sizeof lane->counters.types);
}

void evalsnoop_lane_tell(struct evalsnoop_lane *lane, enum evalsnoop_message_kind kind)
{
    FOR_EACH_TRACER (tracer, lane, ANY_FEATURE)
        send_to(tracer, kind, &evalsnoop_control, 0);
    STORE(lane->view.announced, kind == EVALSNOOP_MESSAGE_ACTIVE);
}
