/* Making lanes, and adding and removing the shares that tracers have in them. This is the one
 * module that sets up and releases the state of every feature. */
#include "lanes.h"

#include <string.h>

#include "../core/arming.h"
#include "../core/batch.h"
#include "../core/names.h"
#include "../core/site_table.h"
#include "../core/usdt.h"
#include "../features/alloc_stacks.h"
#include "../features/allocs.h"
#include "../features/callers.h"
#include "../features/gil.h"
#include "../features/lines.h"
#include "../features/live.h"
#include "../features/peak.h"
#include "../features/shadow_stack.h"
#include "../features/slowest.h"
#include "../features/source_files.h"
#include "../features/under.h"

/* This guards the adding of lanes. They are never unmapped or unlinked, so the list can be walked
 * without it. */
static uint32_t list_lock;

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

void evalsnoop_lanes_after_fork(void)
{
    list_lock = 0;
    evalsnoop_peak_after_fork();
}

void evalsnoop_settle_hold(struct evalsnoop_lane *lane)
{
    /* A batch may fill up while the hold is recorded, and its flush would call this again. */
    if (!(lane->features & EVALSNOOP_FEATURE_GIL) || lane != evalsnoop_thread.lane ||
        lane->settling)
        return;
    lane->settling = true;
    evalsnoop_gil_settle(lane);
    lane->settling = false;
}

void evalsnoop_settle(struct evalsnoop_lane *lane)
{
    for (struct share *share = lane->timing; share; share = share->next_timing)
        file_calls(share);
    evalsnoop_settle_hold(lane);
    evalsnoop_lines_sweep(lane);
}

static void free_share(struct share *share)
{
    evalsnoop_batch_release(&share->batch);
    evalsnoop_table_release(&share->known);
    evalsnoop_table_release(&share->calls);
    evalsnoop_table_release(&share->rankings);
    evalsnoop_callers_release(share);
    evalsnoop_shadows_release(share);
    if (share->live)
        evalsnoop_live_free(share->live);
    evalsnoop_free_pages(share, sizeof *share);
}

static void add_share(struct evalsnoop_lane *lane, int number, uint64_t token)
{
    struct share *share = evalsnoop_pages(sizeof *share);
    if (!share || evalsnoop_slot_in_force(number, &share->slot) != token ||
        !evalsnoop_table_init(&share->known, share->slot.features & EVALSNOOP_FEATURE_PROFILE
                                                 ? sizeof(struct sampled_known)
                                                 : sizeof(struct known)) ||
        !evalsnoop_table_init(&share->calls, share->slot.features & DETAIL_FEATURES
                                                 ? sizeof(struct detailed_call)
                                                 : sizeof(struct call)) ||
        (share->slot.features & EVALSNOOP_FEATURE_SLOWEST && !evalsnoop_slowest_init(share)) ||
        !evalsnoop_batch_init(&share->batch) ||
        (share->slot.features & EVALSNOOP_FREEING_FEATURES &&
         !(share->live = evalsnoop_live_new(share)))) {
        if (share)
            free_share(share);
        /* The cause may also be that the slot has just been withdrawn, but then nobody receives
         * this. */
        evalsnoop_send(
            &(struct evalsnoop_message){.kind = EVALSNOOP_MESSAGE_NO_MEMORY, .token = token});
        return;
    }
    share->lane = lane;
    share->features = share->slot.features;
    share->tick_scale = share->slot.tick_scale;
    share->is_timed = !(share->slot.flags & EVALSNOOP_SLOT_UNTIMED) || wants_more(share);
    rest_on(share, NULL);
    uint64_t now = evalsnoop_now_ns();
    share->since_ns = share->slot.since_ns < now ? share->slot.since_ns : now;
    share->view = &lane->view.batches[number];
    *share->view = (struct evalsnoop_batch_view){.records = ADDRESS(share->batch.records + 1),
                                                 .events = ADDRESS(share->events)};
    lane->view.announced = false;
    STORE(share->view->token, token);
    lane->shares[number] = share;
    if (share->features & (EVALSNOOP_FEATURE_OPCODES | EVALSNOOP_FEATURE_PROFILE))
        evalsnoop_name_opcodes(share);
}

static void remove_share(struct evalsnoop_lane *lane, int number, bool release)
{
    struct share *share = lane->shares[number];
    lane->view.batches[number] = (struct evalsnoop_batch_view){0};
    lane->shares[number] = NULL;
    if (share && release)
        free_share(share);
}

/* Works out what the lane's shares want between them. The lane's counters are common to all
 * tracers, so they start from zero whenever one comes or goes. */
static void reset(struct evalsnoop_lane *lane)
{
    uint64_t before = lane->features;
    lane->features = 0;
    lane->timing = NULL;
    if (lane == evalsnoop_thread.lane)
        evalsnoop_thread.quick = NULL;
    lane->live = NULL;
    FOR_EACH_SHARE (share, lane, EVALSNOOP_FREEING_FEATURES)
        lane->live = share->live; /* loaders see to it that there is only one */
    FOR_EACH_SHARE (share, lane, ANY_FEATURE)
        lane->features |= share->features;
    FOR_EACH_SHARE (share, lane, EVALSNOOP_FEATURE_CALLS) {
        share->next_timing = lane->timing;
        lane->timing = share;
    }
    if (lane->features & ~before & EVALSNOOP_FEATURE_OPCODES)
        lane->opcodes_since = lane->generation;
    evalsnoop_clear_pages(&lane->counters, offsetof(struct evalsnoop_lane, view));
    if (lane->features & EVALSNOOP_FEATURE_ALLOCS)
        evalsnoop_label_size_classes(&lane->counters);
    evalsnoop_touch_counters(lane);
    evalsnoop_under_reset(lane);
    evalsnoop_sampling_reset(lane);
    evalsnoop_lines_release(lane);
    evalsnoop_sites_release(lane);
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
        if (lane->shares[number])
            send_to(lane->shares[number], EVALSNOOP_MESSAGE_GOODBYE, NULL, 0);
        remove_share(lane, number, true);
        if (token)
            add_share(lane, number, token);
        added |= 1U << number;
    }
    reset(lane);
    if (!(lane->features & (EVALSNOOP_FEATURE_LINES | EVALSNOOP_FEATURE_SITES)))
        evalsnoop_files_release(lane);
    end_moving(lane);
    FOR_EACH_SHARE (share, lane, EVALSNOOP_FEATURE_GIL)
        if (is_in_hold && added >> slot_of(share) & 1 && share->since_ns)
            evalsnoop_gil_backdate(share, hold_began);
}

void evalsnoop_lane_abandon(struct evalsnoop_lane *lane, bool is_intact)
{
    lane->sites.lock = 0;
    if (!lane->generation && is_intact)
        return;
    for (int number = 0; number < EVALSNOOP_SLOTS; number++)
        remove_share(lane, number, is_intact);
    if (!is_intact) {
        memset(lane->recent_regions, 0, sizeof lane->recent_regions);
        lane->lines = (struct line_maps){.garbage = 0};
        lane->sites = (struct sites){.memory = NULL};
        lane->view.site_count = 0;
        lane->files = (struct files){.arena.size = 0};
    }
    lane->generation = 0;
    lane->settling = false;
    lane->view.sequence = 0;
    reset(lane);
}

void evalsnoop_lane_tell(struct evalsnoop_lane *lane, enum evalsnoop_message_kind kind)
{
    FOR_EACH_SHARE (share, lane, ANY_FEATURE)
        send_to(share, kind, &evalsnoop_control, 0);
    STORE(lane->view.announced, kind == EVALSNOOP_MESSAGE_ACTIVE);
}
