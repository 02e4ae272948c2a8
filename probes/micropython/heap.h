/* Counting allocations, and noticing when the collector frees what the runtime knows by address. */
#pragma once

#include "common.h"

#pragma GCC visibility push(hidden)

void evalsnoop_micropython_start_heap(void);
void evalsnoop_micropython_arm_heap(uint64_t features);

/* Has the runtime forget code or a type when it is collected. */
void evalsnoop_micropython_watch(const void *code_or_type);

/* The frame of a generator is being suspended or resumed; any frame has ended. */
void evalsnoop_micropython_watch_frame(const void *frame);
void evalsnoop_micropython_unwatch_frame(const void *frame);

#pragma GCC visibility pop
