/* The lane's cache of types, in whose entries the hooks count objects without a look-up. */
#pragma once

#include "../base/table.h"
#include "evalsnoop/evalsnoop.h"

/* A type has two possible entries in the lane's cache, since a program's busiest types would
 * otherwise often meet at one. The inline hooks try only the first. */
EVALSNOOP_INLINE size_t first_entry(const void *type)
{
    return evalsnoop_cache_index(type, EVALSNOOP_TYPE_CACHE_SIZE);
}

EVALSNOOP_INLINE size_t second_entry(const void *type)
{
    return (uintptr_t)type * GOLDEN_RATIO >> 32 & (EVALSNOOP_TYPE_CACHE_SIZE - 1);
}

/* The entry that has the type, if any has. */
EVALSNOOP_INLINE size_t type_entry(const struct evalsnoop_counters *counters, const void *type)
{
    return counters->types[first_entry(type)] == type ? first_entry(type) : second_entry(type);
}

/* Like evalsnoop_count_object(), but it does nothing and returns false if that would take a call.
 * A hook that then starts over in another function needs no stack frame itself. */
EVALSNOOP_INLINE bool count_object_quickly(const void *type, size_t bytes)
{
    struct evalsnoop_counters *counters = evalsnoop_thread.counters;
    size_t entry = first_entry(type);
    if (EVALSNOOP_UNLIKELY(counters->types[entry] != type || --evalsnoop_thread.budget < 0))
        return false;
    counters->objects[entry].count++;
    counters->objects[entry].sum[0] += bytes;
    return true;
}

/* The same for an object from a free list, whose size has been given to note_recycled_size(). That
 * spares working it out from the type each time. `length` is read only if its items have a size. */
EVALSNOOP_INLINE bool count_recycled_quickly(const void *type, const size_t *length)
{
    const struct evalsnoop_recycled *size = &evalsnoop_thread.counters->recycled[first_entry(type)];
    if (EVALSNOOP_UNLIKELY(!size->bytes ||
                           evalsnoop_thread.counters->types[first_entry(type)] != type))
        return false;
    return count_object_quickly(type,
                                size->bytes + (size->item_bytes ? size->item_bytes * *length : 0));
}

/* Only for a type that cannot be changed. It holds for as long as the type is in the cache. */
static inline void note_recycled_size(const void *type, size_t bytes, size_t item_bytes)
{
    struct evalsnoop_counters *counters = evalsnoop_thread.counters;
    if (counters->types[first_entry(type)] == type && bytes <= UINT16_MAX)
        counters->recycled[first_entry(type)] =
            (struct evalsnoop_recycled){(uint16_t)bytes, (uint16_t)item_bytes};
}
