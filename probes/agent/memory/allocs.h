/* Allocations: requests through a hook on the memory and object allocators, and from 3.13 objects
 * through the reference tracer. Earlier versions tell nobody of an object that comes from a free
 * list, so their objects cannot be counted. */
#pragma once

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* Call once, where Python objects may be made. Fails if the reference tracer is not to be found. */
bool allocs_prepare(void);

void allocs_arm(bool is_armed);

/* Whether requests still reach the hook. Other code that had hooked the allocator earlier can take
 * it out, by restoring what it had found. */
bool allocs_are_seen(void);

#pragma GCC visibility pop
