/* Counting how often each line runs. */
#pragma once

#include "../core/lane.h"

#pragma GCC visibility push(hidden)

/* Moves the lane's line counts into its batches. */
void evalsnoop_lines_sweep(struct evalsnoop_lane *lane);
/* The code is being freed. */
void evalsnoop_lines_forget(struct evalsnoop_lane *lane, const void *code);
/* Frees all line maps, with any counts that have not been swept. */
void evalsnoop_lines_release(struct evalsnoop_lane *lane);

#pragma GCC visibility pop
