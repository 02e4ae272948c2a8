/* Timing holds of the GIL, and waits for it. */
#pragma once

#include "../core/lane.h"

#pragma GCC visibility push(hidden)

/* The calling thread has entered the lane; or its hold so far is to be recorded. */
void evalsnoop_gil_taken(struct evalsnoop_lane *lane);
void evalsnoop_gil_settle(struct evalsnoop_lane *lane);

/* The holder has only now noticed this tracer. Records its hold, which dates from `began`. */
void evalsnoop_gil_backdate(struct share *share, uint64_t began);

/* The other threads are gone, or will never take the lock. */
void evalsnoop_gil_drop_waiters(struct evalsnoop_lane *lane);

#pragma GCC visibility pop
