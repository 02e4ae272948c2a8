/* Hooks that are chained onto the memory and object allocators. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

void allocator_arm(uint64_t features);

/* Whether no other hook has been put over them. */
bool allocator_is_on_top(void);

/* Whether the hooks that are armed still see requests and frees. */
bool allocator_is_reached(void);

#pragma GCC visibility pop
