/* Counting how often each line runs. */
#pragma once

#include "../core/lane.h"

#pragma GCC visibility push(hidden)

void evalsnoop_lines_sweep(struct evalsnoop_lane *lane);
void evalsnoop_lines_forget(struct evalsnoop_lane *lane, const void *code);
void evalsnoop_lines_release(struct evalsnoop_lane *lane);

#pragma GCC visibility pop
