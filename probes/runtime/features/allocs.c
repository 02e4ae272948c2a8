/* The slow paths of counting allocations. The fast ones are inline, in evalsnoop.h.
 *
 * The fast paths count into records that all tracers share. A tracer that counts only under some
 * functions cannot use those. While there is one, the tests that the fast paths make anyway are
 * made to fail, so that every event also comes here. */
#include "allocs.h"

#include "../core/batch.h"
#include "../core/names.h"
#include "alloc_stacks.h"
#include "per_event.h"
#include "type_cache.h"
#include "under.h"

void evalsnoop_label_size_classes(struct evalsnoop_counters *counters)
{
    for (size_t bound = 0; bound < SIZE_MAX / 2; bound += bound < EVALSNOOP_SMALL_SIZE ? 16 : bound)
        counters->requests[evalsnoop_size_class(bound)].key =
            (struct evalsnoop_key){.id = bound, .tag = EVALSNOOP_KIND_REQUEST};
}

/* If other types have both entries, this one keeps taking the slow path until the next flush. */
static void cache_type(struct evalsnoop_counters *counters, const void *type, uint64_t id)
{
    size_t entry = counters->types[first_entry(type)] ? second_entry(type) : first_entry(type);
    if (counters->types[entry])
        return;
    counters->objects[entry].key = (struct evalsnoop_key){.id = id, .tag = EVALSNOOP_KIND_OBJECT};
    counters->deaths[entry].key = (struct evalsnoop_key){.id = id, .tag = EVALSNOOP_KIND_DIED};
    counters->recycled[entry].bytes = 0;
    counters->types[entry] = type;
}

/* For a type that is not in the lane's cache. While the per-event probe of allocations is in use no
 * type is cached, so that every object comes here. */
static __attribute__((noinline)) void count_uncached(const void *type, size_t bytes)
{
    evalsnoop_pace();
    struct evalsnoop_lane *lane = evalsnoop_thread.lane;
    if (!lane)
        return;
    bool probed = LOAD(evalsnoop_control.alloc_semaphore);
    if (probed)
        evalsnoop_fire_alloc(type, bytes);
    uint64_t id = 0;
    unsigned absent = uninterested(lane, EVALSNOOP_FEATURE_ALLOCS);
    FOR_EACH_SHARE (share, lane, EVALSNOOP_FEATURE_ALLOCS) {
        const struct known *known = absent & bit_of(share) ? NULL : know(share, type, false);
        if (!known)
            continue;
        id = known->id;
        record_amount(share, EVALSNOOP_KIND_OBJECT, id, bytes);
    }
    if (id && !probed && !narrows_allocs(lane))
        cache_type(&lane->counters, type, id);
}

void evalsnoop_count_new_type(const void *type, size_t bytes)
{
    struct evalsnoop_counters *counters = evalsnoop_thread.counters;
    size_t entry = second_entry(type);
    if (counters->types[entry] != type) {
        count_uncached(type, bytes);
        return;
    }
    counters->objects[entry].count++;
    counters->objects[entry].sum[0] += bytes;
    evalsnoop_pace();
}

static void count_narrowed_request(const void *block, size_t size)
{
    evalsnoop_check_mail(); /* another thread may have freed code that the walk knows */
    struct evalsnoop_lane *lane = evalsnoop_thread.lane;
    if (!lane)
        return;
    unsigned absent = uninterested(lane, EVALSNOOP_FEATURE_ALLOCS);
    uint64_t bound = lane->counters.requests[evalsnoop_size_class(size)].key.id;
    FOR_EACH_SHARE (share, lane, EVALSNOOP_FEATURE_ALLOCS)
        if (is_narrowed(share) && !(absent & bit_of(share)))
            record_amount(share, EVALSNOOP_KIND_REQUEST, bound, size);
    if (lane->features & EVALSNOOP_FEATURE_ALLOC_STACKS)
        evalsnoop_sample(lane, block, size, absent);
    else
        lane->counters.bytes_to_go = 0;
    evalsnoop_pace();
}

void evalsnoop_consider_request(const void *block, size_t size)
{
    if (evalsnoop_thread.lane && narrows_allocs(evalsnoop_thread.lane))
        count_narrowed_request(block, size);
    else
        evalsnoop_consider_sample(block, size);
}
