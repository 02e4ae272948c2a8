/* New objects, as the reference tracer of PyRefTracer_SetTracer() tells of them. CPython has one
 * slot for such a tracer. The agent takes it, and passes events on to the one that it displaced. */
#pragma once

#include "agent/python.h"

#pragma GCC visibility push(hidden)

/* Call once. Fails if the version has a slot, but it is not to be found. */
bool births_prepare(void);
void births_watch(void);
void births_arm(uint64_t features);

/* The allocator has just met a request, which may be for an object. */
void births_expect(bool is_resize);

/* Whether other code took the slot unnoticed while objects were followed. Some of their births or
 * deaths may then be missing. */
bool births_were_missed(void);

/* What comes before an object of this type in its block. */
static inline size_t bytes_before(const struct object *type)
{
    enum {
        GC_HEADER_BYTES = 16,
        PREHEADER_BYTES = 16,
    };
    unsigned long flags = slots_of(type)->flags;
    return (flags & TYPE_HAS_GC && !layout.is_free_threaded ? GC_HEADER_BYTES : 0) +
           (flags & TYPE_HAS_PREHEADER ? PREHEADER_BYTES : 0);
}

/* Lets the compiler put constants for the offsets in an object's header. */
EVALSNOOP_INLINE void assume_gil(void)
{
    if (layout.is_free_threaded || layout.object_type != sizeof(void *))
        __builtin_unreachable();
}

#pragma GCC visibility pop
