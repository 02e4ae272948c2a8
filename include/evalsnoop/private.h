/* Not part of the API. It is here so that the hottest hooks of evalsnoop.h can be inlined. */
#ifndef EVALSNOOP_PRIVATE_H
#define EVALSNOOP_PRIVATE_H

#include <stddef.h>

#include "abi.h"
#include "arch.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(hidden)

#define EVALSNOOP_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

enum {
    EVALSNOOP_IGNORED_CACHE_SIZE = 4096,
    EVALSNOOP_TYPE_CACHE_SIZE = 512,
    EVALSNOOP_SMALL_SIZE = 512, /* size classes are 16 bytes apart up to here, then double */
    EVALSNOOP_SIZE_CLASSES = 88,
};

struct evalsnoop_counters {
    struct evalsnoop_pairs pairs;
    const void
        *ignored[EVALSNOOP_IGNORED_CACHE_SIZE];   /* a cache of code that no tracer has selected */
    const void *types[EVALSNOOP_TYPE_CACHE_SIZE]; /* whose objects each record below counts */
    int64_t bytes_to_go;                          /* until a request takes the slow path */
    /* The loader reads these three as one array. */
    struct evalsnoop_record objects[EVALSNOOP_TYPE_CACHE_SIZE];
    struct evalsnoop_record deaths[EVALSNOOP_TYPE_CACHE_SIZE];
    struct evalsnoop_record requests[EVALSNOOP_SIZE_CLASSES];
};

struct evalsnoop_thread {
    struct evalsnoop_counters *counters; /* outside a lane, some that nobody reads */
    struct evalsnoop_lane *lane;
    uint32_t previous_opcode;
    int32_t budget;       /* events until the next tick */
    uintptr_t last_block; /* of the latest allocator request */
    size_t last_size;

    const void *line_code; /* the code that the next two are for */
    uintptr_t places;      /* biased, to be indexed by address; 0 if its lines are not wanted */
    uintptr_t line_counts; /* biased, to be indexed by line */

    uint32_t opcodes_since; /* the generation that previous_opcode belongs to */
    uint32_t named_since;   /* the generation whose tracers know its name */
    uint64_t id, tid;
    uint64_t pause_began, wait_began;
    struct evalsnoop_lane *awaited;
    uint32_t waiter;                       /* its latest place among a lane's waiters */
    uint64_t switched_at[EVALSNOOP_SLOTS]; /* its latest evalsnoop_switch(), on each slot's clock */

    bool is_watched;                 /* by a sampler, or by the per-event probes of calls */
    struct evalsnoop_shadow *shadow; /* the first of its shadow stacks; NULL outside a lane */
    struct evalsnoop_sampled_thread sampled;

    struct evalsnoop_lane *own_lane;
    uint64_t mail; /* another thread sets it to make this one tick */
};

#if defined(__PIC__) && !defined(__PIE__)
#define EVALSNOOP_TLS __thread __attribute__((tls_model("initial-exec")))
#else
#define EVALSNOOP_TLS __thread __attribute__((tls_model("local-exec")))
#endif

extern struct evalsnoop_control evalsnoop_control;
extern EVALSNOOP_TLS struct evalsnoop_thread evalsnoop_thread;

struct evalsnoop_adapter;

void evalsnoop_start_sized(const struct evalsnoop_adapter *adapter, size_t size);
void evalsnoop_housekeep(void);
void evalsnoop_count_new_type(const void *type, size_t bytes);
void evalsnoop_consider_sample(const void *block, size_t size);

EVALSNOOP_INLINE size_t evalsnoop_cache_index(const void *address, size_t size)
{
    return ((uintptr_t)address >> 4) & (size - 1);
}

EVALSNOOP_INLINE unsigned evalsnoop_size_class(size_t size)
{
    if (size <= EVALSNOOP_SMALL_SIZE)
        return (unsigned)(size + 15) / 16;
    return EVALSNOOP_SIZE_CLASSES - 1 - (unsigned)__builtin_clzll(size - 1);
}

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
