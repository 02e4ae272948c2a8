/* Finding when the sampled blocks add up to most, and which stacks held them then. */
#pragma once

#include "../core/lane.h"

#pragma GCC visibility push(hidden)

/* What some samples stand for. The figures are those of EVALSNOOP_KIND_SAMPLED. */
struct amount {
    uint64_t samples, bytes, requests;
};

/* Each share that has EVALSNOOP_FEATURE_PEAK joins once, and leaves once if that succeeded. Joining
 * fails if there is no memory. */
bool evalsnoop_peak_join(const struct share *share);
void evalsnoop_peak_leave(const struct share *share);

/* Returns false if the sample could not be noted. Its freeing must then not be reported. */
bool evalsnoop_peak_take(struct share *share, uint64_t stack, struct amount sample);
void evalsnoop_peak_free(struct share *share, uint64_t stack, struct amount sample);

/* Call it in the child before any share leaves. */
void evalsnoop_peak_after_fork(void);

#pragma GCC visibility pop
