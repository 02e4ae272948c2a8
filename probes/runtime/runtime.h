/* What the files of the runtime share.
 *
 * arming.c decides which slots of the control block are in force. lane.c gives each lane a
 * `struct tracer` for each of them. Events combine into that tracer's batch of records, which
 * batch.c sends through the USDT probe in usdt.c. Only the thread inside a lane touches it.
 *
 * The runtime lives in somebody's service, so it uses only the system calls that an interpreter
 * makes anyway, takes its memory straight from mmap(), and gives it all back on detach. */
#pragma once

#include "evalsnoop/evalsnoop.h"
#include "table.h"

#pragma GCC visibility push(hidden)

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define ADDRESS(pointer) ((__u64)(uintptr_t)(pointer))

#define EVALSNOOP_SEMAPHORE(provider, probe) \
    __attribute__((section(".probes"), used, \
                   visibility("hidden"))) volatile unsigned short provider##_##probe##_semaphore

/* A function that holds probes is never copied, so that each has one site. */
#ifdef __clang__
#define EVALSNOOP_PROBE_SITE __attribute__((noinline))
#else
#define EVALSNOOP_PROBE_SITE __attribute__((noipa))
#endif

enum {
    BATCH_INDEX_BITS = 15,
};

/* Code or a type that a tracer has met. */
struct known {
    struct node node;
    uint64_t id;
    uint32_t running; /* how many frames run this code now */
    bool selected;
};

/* One tracer's share of one lane. */
struct tracer {
    struct evalsnoop_lane *lane;
    struct evalsnoop_batch_view *view;
    struct tracer *next_timing; /* of those that want calls */
    uint64_t features;
    uint64_t tick_scale;
    uint64_t running; /* how many of its calls run now */
    struct table known;
    struct table calls; /* the open ones, by frame */
    struct evalsnoop_slot slot;
    uint16_t index[1 << BATCH_INDEX_BITS]; /* where a key's record was last seen */
    struct evalsnoop_record records[EVALSNOOP_BATCH_RECORDS];
};

struct evalsnoop_lane {
    struct evalsnoop_counters counters; /* first: it is cleared by whole pages */
    _Alignas(4096) struct evalsnoop_lane_view view;
    const void *lock; /* NULL if the lane is free for reuse */
    struct tracer *tracers[EVALSNOOP_SLOTS];
    struct tracer *timing;
    uint64_t features;
    uint64_t flushed_ns;
    uint32_t generation;
    uint32_t opcodes_since;     /* the generation in which it began to count opcodes */
    bool announced;             /* its tracers know that it may hold data */
    struct evalsnoop_name name; /* scratch space, kept off the thread's stack */
    char subject[2 * EVALSNOOP_NAME_BYTES];
};

#define FOR_EACH_TRACER(tracer, lane, feature)                           \
    for (struct tracer **tracer##_at = (lane)->tracers, *tracer;         \
         tracer##_at < (lane)->tracers + EVALSNOOP_SLOTS; tracer##_at++) \
        if ((tracer = *tracer##_at) && tracer->features & (feature))
#define ANY_FEATURE (~0ULL)

/* arming.c */

extern const struct evalsnoop_adapter *evalsnoop_adapter;
extern uint32_t evalsnoop_generation; /* changes with the slots in force */

/* Takes note of new slots, and of tracers that have gone. */
void evalsnoop_review_slots(void);

/* Copies slot `number` if it is in force. Returns its token, or 0. `copy` may be NULL. */
uint64_t evalsnoop_slot_in_force(int number, struct evalsnoop_slot *copy);

void evalsnoop_arming_after_fork(void);

/* lane.c */

/* Makes the lane's tracers those of the slots in force. */
void evalsnoop_lane_update(struct evalsnoop_lane *lane);

/* Drops the tracers and their data. If some thread was changing them, their memory is leaked. */
void evalsnoop_lane_abandon(struct evalsnoop_lane *lane, bool is_intact);

/* Forgets all code, types and frames. */
void evalsnoop_lane_forget_all(struct evalsnoop_lane *lane);

/* Tells the lane's tracers EVALSNOOP_MESSAGE_ACTIVE or EVALSNOOP_MESSAGE_GOODBYE. */
void evalsnoop_lane_tell(struct evalsnoop_lane *lane, enum evalsnoop_message_kind kind);

/* threads.c */

void evalsnoop_threads_after_fork(void);

/* batch.c */

/* The loader reads a lane without stopping it, and discards what it read across these two. */
static inline void begin_moving(struct evalsnoop_lane *lane)
{
    __atomic_add_fetch(&lane->view.sequence, 1, __ATOMIC_SEQ_CST);
}

static inline void end_moving(struct evalsnoop_lane *lane)
{
    begin_moving(lane);
}

void evalsnoop_flush(struct evalsnoop_lane *lane);
struct evalsnoop_record *evalsnoop_new_record(struct tracer *tracer, uint32_t tag, uint64_t id,
                                              uint64_t other);

static inline size_t batch_index_of(uint32_t tag, uint64_t id, uint64_t other)
{
    return ((id + 3 * other + tag) * GOLDEN_RATIO) >> (64 - BATCH_INDEX_BITS);
}

/* The record to add an event to. It is good until the next call. The index is only a hint: where
 * two keys collide, they get more records, which the kernel adds up all the same. */
static inline struct evalsnoop_record *record_for(struct tracer *tracer, uint32_t tag, uint64_t id,
                                                  uint64_t other)
{
    struct evalsnoop_record *record =
        &tracer->records[tracer->index[batch_index_of(tag, id, other)]];
    if (EVALSNOOP_UNLIKELY(record->key.tag != tag || record->key.id != id ||
                           record->key.other != other))
        return evalsnoop_new_record(tracer, tag, id, other);
    return record;
}

static inline void count_no_memory(struct tracer *tracer)
{
    record_for(tracer, EVALSNOOP_KIND_NO_MEMORY, 0, 0)->count++;
}

/* names.c */

/* Describes it, and names it to the tracer if selected. NULL if there is no memory. */
struct known *evalsnoop_meet(struct tracer *tracer, const void *address, bool is_code);
void evalsnoop_name_opcodes(struct tracer *tracer);

static inline struct known *know(struct tracer *tracer, const void *address, bool is_code)
{
    struct node *node = table_find(&tracer->known, address);
    return EVALSNOOP_UNLIKELY(!node) ? evalsnoop_meet(tracer, address, is_code)
                                     : (struct known *)node;
}

/* allocs.c */

void evalsnoop_label_size_classes(struct evalsnoop_counters *counters);

/* calls.c */

extern const size_t evalsnoop_call_size;

/* usdt.c */

void evalsnoop_send(const struct evalsnoop_message *message);
void evalsnoop_publish_leases(void);

static inline bool lease_is_held(uint32_t lease)
{
    return *(volatile const uint16_t *)(uintptr_t)evalsnoop_control.semaphores[lease] != 0;
}

static inline void send_to(const struct tracer *tracer, enum evalsnoop_message_kind kind,
                           const void *data, uint64_t size)
{
    const struct evalsnoop_lane_view *lane = &tracer->lane->view;
    evalsnoop_send(&(struct evalsnoop_message){kind, lane->number, tracer->slot.token,
                                               lane->sequence, ADDRESS(data), size});
}

#pragma GCC visibility pop
