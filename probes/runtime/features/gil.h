/* Timing holds of the GIL, and waits for it. */
#pragma once

#include "../core/lane.h"

#pragma GCC visibility push(hidden)

/* The calling thread has entered the lane, so its wait is over and its hold begins. */
void evalsnoop_gil_taken(struct evalsnoop_lane *lane);
/* Records the calling thread's hold up to now. */
void evalsnoop_gil_settle(struct evalsnoop_lane *lane);

/* For a tracer that attached during the current hold, which dates from `began`. Records the part of
 * the hold that has passed since it attached. */
void evalsnoop_gil_backdate(struct share *share, uint64_t began);

/* Empties the list of waiters, when the other threads are gone or will never take the lock. */
void evalsnoop_gil_drop_waiters(struct evalsnoop_lane *lane);

#pragma GCC visibility pop
