/* Counting allocations, and noticing when the collector frees what the runtime knows by address. */
#pragma once

#include "common.h"

#pragma GCC visibility push(hidden)

void evalsnoop_micropython_start_heap(void);
void evalsnoop_micropython_arm_heap(uint64_t features);

/* Arranges for the runtime to forget this code or type when it is collected. */
void evalsnoop_micropython_watch(const void *code_or_type);

/* Does the same for a generator's frame, which is being suspended or resumed. */
void evalsnoop_micropython_watch_frame(const void *frame);
/* Call when any frame has ended. If other threads have run it, their lanes forget it. */
void evalsnoop_micropython_unwatch_frame(const void *frame);

#pragma GCC visibility pop
