/* Which tracers count what the calling thread does now; see EVALSNOOP_FEATURE_UNDER. */
#pragma once

#include "../core/lane.h"

#pragma GCC visibility push(hidden)

/* A set of tracers has a bit for each slot. */
static inline unsigned bit_of(const struct share *share)
{
    return 1U << slot_of(share);
}

static inline bool is_narrowed(const struct share *share)
{
    return share->features & EVALSNOOP_FEATURE_UNDER;
}

static inline bool narrows_allocs(const struct evalsnoop_lane *lane)
{
    return lane->narrowed_features & EVALSNOOP_FEATURE_ALLOCS;
}

/* Walks the calling thread's stack. Returns those of the tracers that select no function on it. */
unsigned evalsnoop_not_under(struct evalsnoop_lane *lane, unsigned tracers);

/* The tracers that leave out what the calling thread does now. It takes one test if no tracer of
 * `feature` is narrowed. */
static inline unsigned uninterested(struct evalsnoop_lane *lane, uint64_t feature)
{
    return EVALSNOOP_UNLIKELY(lane->narrowed_features & feature)
               ? evalsnoop_not_under(lane, lane->narrowed_tracers)
               : 0;
}

static inline bool leaves_out(const struct share *share)
{
    return EVALSNOOP_UNLIKELY(is_narrowed(share)) &&
           evalsnoop_not_under(share->lane, bit_of(share));
}

/* Brings the lane's `narrowed_` members up to date with its shares. */
void evalsnoop_under_reset(struct evalsnoop_lane *lane);

#pragma GCC visibility pop
