/* The ends of objects and of sampled blocks, for EVALSNOOP_FREEING_FEATURES. Only builds with a
 * GIL have those. */
#pragma once

#include "agent/python.h"

#pragma GCC visibility push(hidden)

void deaths_watch(void);

/* Returns whether objects are followed. Blocks can be on every version. */
bool deaths_arm(uint64_t features);

/* The reference tracer has told that the object's destructor is about to run. */
void deaths_of_object(struct object *object);

/* The object allocator is about to free the block, and with it any object that is still in it. */
void deaths_in_block(const void *block);

/* A block, which may have been sampled, is freed or moved. */
void deaths_of_block(const void *block);

/* Call the first at each birth, and the second too if the object is from a free list. */
void deaths_forget_latest(void);
void deaths_before_reuse(struct object *object);

#pragma GCC visibility pop
