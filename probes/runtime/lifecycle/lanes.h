/* Making lanes, and keeping their shares in step with the tracers that are attached. */
#pragma once

#include "../core/lane.h"

#pragma GCC visibility push(hidden)

/* A lane for this lock: one that is free for reuse, or else a new one. NULL without memory. */
struct evalsnoop_lane *evalsnoop_new_lane(const void *lock);
void evalsnoop_lanes_after_fork(void);

/* Moves the current hold of the GIL into the batches. It does nothing unless the calling thread is
 * the one inside the lane. */
void evalsnoop_settle_hold(struct evalsnoop_lane *lane);
/* What must come before a flush: it files the open calls, does the above, and sweeps the lines. */
void evalsnoop_settle(struct evalsnoop_lane *lane);

/* Flushes the lane, and gives it a share for each slot in force and for no other. */
void evalsnoop_lane_update(struct evalsnoop_lane *lane);

/* Drops the shares and their data without sending it, in a forked child. `is_intact` is false if
 * another thread was inside the lane at the fork. The shares may then be half changed, so their
 * memory is leaked. */
void evalsnoop_lane_abandon(struct evalsnoop_lane *lane, bool is_intact);

/* Sends EVALSNOOP_MESSAGE_ACTIVE or EVALSNOOP_MESSAGE_GOODBYE to the lane's tracers. */
void evalsnoop_lane_tell(struct evalsnoop_lane *lane, enum evalsnoop_message_kind kind);

#pragma GCC visibility pop
