/* Sampling the stacks of allocations, in proportion to their bytes.
 *
 * Walking the stack at every request would cost too much. So sample points fall at random on the
 * stream of requested bytes, sample_bytes apart on average, and only a request that a point falls
 * on is sampled. It stands for sample_bytes for each such point, so its expected weight is its
 * size, whatever the pattern of requests. A request as large as sample_bytes is always sampled, at
 * its true size, and no points fall on it. */
#include "alloc_stacks.h"

#include "../core/batch.h"
#include "../core/names.h"
#include "live.h"
#include "under.h"

enum {
    /* Bytes; so that a program that only allocates still does its housekeeping. */
    LONGEST_GRANT = 1 << 19,
};

/* Computes -ln(u) for a uniform u by a series, since the runtime cannot count on libm. */
double evalsnoop_exponential(uint64_t *state)
{
    uint64_t bits = *state += GOLDEN_RATIO;
    bits = (bits ^ bits >> 32) * GOLDEN_RATIO;
    bits = (bits ^ bits >> 29) * GOLDEN_RATIO | 1;
    int halvings = __builtin_clzll(bits);
    double fraction = (double)(bits << halvings >> 11) * 0x1p-53; /* from a half to one */
    double z = (1 - fraction) / (1 + fraction), zz = z * z;
    return halvings * 0.6931471805599453 + 2 * z * (1 + zz * (1.0 / 3 + zz * (1.0 / 5 + zz / 7)));
}

static int64_t period_of(const struct share *share)
{
    uint64_t period = share->slot.sample_bytes;
    return period < 1 ? 1 : period > 1ULL << 40 ? 1LL << 40 : (int64_t)period;
}

static int64_t next_distance(struct share *share)
{
    return 1 + (int64_t)(evalsnoop_exponential(&share->random) * ((double)period_of(share) - 0.5));
}

/* Sets how many bytes the inline hook may count before it calls evalsnoop_consider_sample(): as far
 * as the nearest sample point of any tracer, or none if some tracer must judge each request. */
static void grant_bytes(struct evalsnoop_lane *lane)
{
    int64_t grant = narrows_allocs(lane) ? 0 : LONGEST_GRANT;
    FOR_EACH_SHARE (share, lane, EVALSNOOP_FEATURE_ALLOC_STACKS) {
        grant = share->bytes_to_sample < grant ? share->bytes_to_sample : grant;
        grant = period_of(share) < grant ? period_of(share) : grant;
    }
    lane->counters.bytes_to_go = lane->bytes_granted = grant;
}

void evalsnoop_sampling_reset(struct evalsnoop_lane *lane)
{
    FOR_EACH_SHARE (share, lane, EVALSNOOP_FEATURE_ALLOC_STACKS) {
        share->random ^= evalsnoop_ticks();
        share->bytes_to_sample = next_distance(share);
    }
    if (lane->features & EVALSNOOP_FEATURE_ALLOCS)
        grant_bytes(lane);
}

/* The bytes that a request of `size` stands for, or 0 if it is not sampled. `spent` is what has
 * been requested since the last grant, this request included. */
static uint64_t weigh(struct share *share, int64_t spent, int64_t size)
{
    int64_t period = period_of(share);
    if (size >= period) {
        share->bytes_to_sample -= spent - size;
        return (uint64_t)size;
    }
    uint64_t weight = 0;
    for (share->bytes_to_sample -= spent; share->bytes_to_sample <= 0; weight += (uint64_t)period)
        share->bytes_to_sample += next_distance(share);
    return weight;
}

static void take_sample(struct share *share, const void *block, uint64_t size, uint64_t weight)
{
    uint64_t stack = evalsnoop_stack_id(share), requests = weight * EVALSNOOP_SAMPLE_SCALE / size;
    struct evalsnoop_record *record = record_for(share, EVALSNOOP_KIND_SAMPLED, stack, 0);
    record->count++;
    record->sum[0] += weight;
    record->sum[1] += requests;
    if (share->live)
        evalsnoop_live_keep(share->live, block,
                            &(struct evalsnoop_record){.key.id = stack, .sum = {weight, requests}});
}

void evalsnoop_sample(struct evalsnoop_lane *lane, const void *block, size_t size, unsigned absent)
{
    int64_t spent = lane->bytes_granted - lane->counters.bytes_to_go;
    FOR_EACH_SHARE (share, lane, EVALSNOOP_FEATURE_ALLOC_STACKS) {
        uint64_t weight = weigh(share, spent, (int64_t)size);
        if (weight && size && !(absent & bit_of(share)))
            take_sample(share, block, size, weight);
    }
    grant_bytes(lane);
}

void evalsnoop_consider_sample(const void *block, size_t size)
{
    struct evalsnoop_lane *lane = evalsnoop_thread.lane;
    if (!lane) {
        evalsnoop_thread.counters->bytes_to_go = LONGEST_GRANT;
        return;
    }
    evalsnoop_sample(lane, block, size, uninterested(lane, EVALSNOOP_FEATURE_ALLOC_STACKS));
    evalsnoop_housekeep();
}
