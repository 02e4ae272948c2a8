/* Allocations. This folder has a file for each way in which they are seen:
 *
 *   allocator.c   requests and frees, through hooks on the memory and object allocators
 *   births.c      new objects, from 3.13, through the reference tracer
 *   deaths.c      the ends of objects and of sampled blocks, for EVALSNOOP_FREEING_FEATURES
 *   buffers.c     memory that extensions declare to tracemalloc
 *
 * Versions before 3.13 tell nobody of an object that comes from a free list, so their objects
 * cannot be counted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* Call once, where Python objects may be made. Fails if the reference tracer is not to be found. */
bool allocs_prepare(void);

/* Call once, when the agent has been proved. */
void allocs_watch(void);

void allocs_arm(uint64_t features);
void allocs_after_fork(void);

/* Whether events still reach the hooks. Other code that had hooked the allocator earlier can take
 * ours out, by restoring what it had found. */
bool allocs_are_seen(void);

#pragma GCC visibility pop
