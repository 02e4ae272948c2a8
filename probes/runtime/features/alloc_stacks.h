/* Sampling the stacks of allocations. */
#pragma once

#include "../core/lane.h"

#pragma GCC visibility push(hidden)

/* A random number with the exponential distribution and a mean of 1. */
double evalsnoop_exponential(uint64_t *state);

/* Samples the block for each tracer whose next sample point falls on it, except the `absent`. */
void evalsnoop_sample(struct evalsnoop_lane *lane, const void *block, size_t size, unsigned absent);

/* Starts the sampling afresh, after the lane's tracers have changed. */
void evalsnoop_sampling_reset(struct evalsnoop_lane *lane);

#pragma GCC visibility pop
