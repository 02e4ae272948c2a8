/* Sampling allocations by their bytes.
 *
 * Marks fall at random on the stream of requested bytes, sample_bytes apart on average. A request
 * stands for sample_bytes for each mark that falls on it, so its expected weight is its size,
 * whatever the pattern of requests. One that is as large as sample_bytes is always taken, at its
 * true size, and no marks fall on it. */
#include "runtime.h"

enum {
    LONGEST_GRANT = 1 << 19, /* so that a program that only makes requests still ticks */
};

/* -ln(u) for a uniform u, without libm. */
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

static int64_t period_of(const struct tracer *tracer)
{
    uint64_t period = tracer->slot.sample_bytes;
    return period < 1 ? 1 : period > 1ULL << 40 ? 1LL << 40 : (int64_t)period;
}

static int64_t next_distance(struct tracer *tracer)
{
    return 1 +
           (int64_t)(evalsnoop_exponential(&tracer->random) * ((double)period_of(tracer) - 0.5));
}

/* The fast path counts down to the nearest mark of any tracer. */
static void grant_bytes(struct evalsnoop_lane *lane)
{
    int64_t grant = LONGEST_GRANT;
    FOR_EACH_TRACER (tracer, lane, EVALSNOOP_FEATURE_ALLOC_STACKS) {
        grant = tracer->bytes_to_sample < grant ? tracer->bytes_to_sample : grant;
        grant = period_of(tracer) < grant ? period_of(tracer) : grant;
    }
    lane->counters.bytes_to_go = lane->bytes_granted = grant;
}

void evalsnoop_sampling_reset(struct evalsnoop_lane *lane)
{
    FOR_EACH_TRACER (tracer, lane, EVALSNOOP_FEATURE_ALLOC_STACKS) {
        tracer->random ^= evalsnoop_ticks();
        tracer->bytes_to_sample = next_distance(tracer);
    }
    if (lane->features & EVALSNOOP_FEATURE_ALLOCS)
        grant_bytes(lane);
}

/* The bytes that the request stands for. `spent` includes its own. */
static uint64_t weigh(struct tracer *tracer, int64_t spent, int64_t size)
{
    int64_t period = period_of(tracer);
    if (size >= period) {
        tracer->bytes_to_sample -= spent - size;
        return (uint64_t)size;
    }
    uint64_t weight = 0;
    for (tracer->bytes_to_sample -= spent; tracer->bytes_to_sample <= 0; weight += (uint64_t)period)
        tracer->bytes_to_sample += next_distance(tracer);
    return weight;
}

static void take_sample(struct tracer *tracer, const void *block, uint64_t size, uint64_t weight)
{
    uint64_t stack = evalsnoop_stack_id(tracer), requests = weight * EVALSNOOP_SAMPLE_SCALE / size;
    struct evalsnoop_record *record = record_for(tracer, EVALSNOOP_KIND_SAMPLED, stack, 0);
    record->count++;
    record->sum[0] += weight;
    record->sum[1] += requests;
    if (tracer->live)
        evalsnoop_live_keep(tracer->live, block,
                            &(struct evalsnoop_record){.key.id = stack, .sum = {weight, requests}});
}

void evalsnoop_consider_sample(const void *block, size_t size)
{
    struct evalsnoop_lane *lane = evalsnoop_thread.lane;
    if (!lane) {
        evalsnoop_thread.counters->bytes_to_go = LONGEST_GRANT;
        return;
    }
    int64_t spent = lane->bytes_granted - lane->counters.bytes_to_go;
    FOR_EACH_TRACER (tracer, lane, EVALSNOOP_FEATURE_ALLOC_STACKS) {
        uint64_t weight = weigh(tracer, spent, (int64_t)size);
        if (weight && size)
            take_sample(tracer, block, size, weight);
    }
    grant_bytes(lane);
    evalsnoop_tick();
}
