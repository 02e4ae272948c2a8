/* The state that the runtime keeps for each lane, and for each tracer within a lane. */
#pragma once

#include "../base/table.h"

#pragma GCC visibility push(hidden)

enum {
    RETURN_HINTS = 4,
    SENT_CACHE_SIZE = 1024,
};

/* Code or a type that a tracer has met. */
struct known {
    struct node node;
    uint64_t id;
    uint32_t running; /* how many frames run this code now */
    uint16_t flags;   /* of its description */
    bool selected;
    bool module_sent;
    struct evalsnoop_shadow_code *sampled;    /* NULL until it is on a shadow stack */
    uint32_t entered, returned[RETURN_HINTS]; /* hints for record_at() */
    uint32_t latest; /* the record of its latest return: the likeliest for the next */
};

/* The records that a tracer holds, and a hash index of them that has twice as many entries. */
struct batch {
    struct evalsnoop_record *records; /* the first is a blank; a place is an offset in bytes */
    uint32_t *index;                  /* places, probed in order; 0 is free */
    unsigned shift;                   /* 64, less the bits of an entry's number */
    uint32_t capacity;
};

/* A sampler's shadow stacks. */
struct shadows {
    struct table by_thread;
    struct arena arena;
    struct evalsnoop_shadow_code *spare[64]; /* lists, by the logarithm of their size */
};

/* One tracer's share of one lane. */
struct share {
    struct evalsnoop_lane *lane;
    struct evalsnoop_batch_view *view;
    struct share *next_timing; /* of those that want calls */
    uint64_t features;
    uint64_t tick_scale;
    struct batch batch;
    struct table known;
    struct table calls;           /* the open ones, by frame */
    struct table stacks, lineage; /* see callers.c */
    uint64_t next_event, next_call;
    uint64_t since_ns;                      /* when it began, even if the lane noticed later */
    uint64_t sampled_stack, sampled_thread; /* that short holds of the GIL are charged to */
    int64_t bytes_to_sample;
    uint64_t random;
    struct live *live;
    struct shadows shadows;
    uint64_t sent[SENT_CACHE_SIZE]; /* a cache of ids that have no address to be known by */
    struct evalsnoop_slot slot;
    struct evalsnoop_event events[EVALSNOOP_BATCH_EVENTS];
};

/* The line maps of a lane. */
struct line_maps {
    struct table by_code;
    struct arena arena;
    size_t garbage; /* bytes of the arena whose code has been freed */
};

/* The source files whose version a lane has found out. */
struct files {
    struct table by_name;
    struct arena arena;
    bool is_loading; /* the code that is mapped now is that of a module which has just been read */
};

/* What other threads have to tell a lane. All of it is under the lock. */
struct mailbox {
    uint32_t lock;
    struct evalsnoop_thread *owner; /* NULL unless the lane is one thread's own */
    struct inbox {
        const void **freed;
        size_t count, bytes;
        bool is_due, overflowed;
    } inbox;
};

struct evalsnoop_lane {
    struct evalsnoop_counters counters; /* first: it is cleared by whole pages */
    _Alignas(EVALSNOOP_PAGE_BYTES) struct evalsnoop_lane_view view;
    const void *lock; /* NULL if the lane is free for reuse */
    struct mailbox mailbox;
    struct share *shares[EVALSNOOP_SLOTS];
    struct share *timing;
    uint64_t features;
    uint64_t flushed_ns;
    struct live *live;
    struct line_maps lines;
    struct files files;
    int64_t bytes_granted;                          /* what bytes_to_go began at */
    uint64_t short_holds_ns, next_holder_sample_ns; /* see gil.c */
    uint32_t waiting;                               /* how many threads are */
    bool settling;
    uint32_t generation;
    uint32_t opcodes_since;     /* the generation in which it began to count opcodes */
    struct evalsnoop_name name; /* scratch space, kept off the thread's stack */
    struct evalsnoop_name stack;
    char subject[2 * EVALSNOOP_NAME_BYTES];
    struct evalsnoop_lock_user waiters[EVALSNOOP_LISTED_WAITERS];
};

static inline struct evalsnoop_lane *lane_at(__u64 view)
{
    return view ? (struct evalsnoop_lane *)(uintptr_t)(view - offsetof(struct evalsnoop_lane, view))
                : NULL;
}

#define FOR_EACH_LANE(lane)                                                          \
    for (struct evalsnoop_lane *lane = lane_at(LOAD(evalsnoop_control.lanes)); lane; \
         lane = lane_at(lane->view.next))

#define FOR_EACH_SHARE(share, lane, feature)                          \
    for (struct share **share##_at = (lane)->shares, *share;          \
         share##_at < (lane)->shares + EVALSNOOP_SLOTS; share##_at++) \
        if ((share = *share##_at) && share->features & (feature))
#define ANY_FEATURE (~0ULL)
#define THREAD_FEATURES \
    (EVALSNOOP_FEATURE_GIL | EVALSNOOP_FEATURE_TRACE | EVALSNOOP_FEATURE_PROFILE)

static inline unsigned slot_of(const struct share *share)
{
    return (unsigned)(share->view - share->lane->view.batches);
}

/* Gives the calling thread the use of a lane, unless another thread is inside it. */
static inline bool begin_visit(struct evalsnoop_lane *lane)
{
    return lane == evalsnoop_thread.lane || evalsnoop_try_lock(&lane->view.running);
}

static inline void end_visit(struct evalsnoop_lane *lane)
{
    if (lane != evalsnoop_thread.lane)
        evalsnoop_unlock(&lane->view.running);
}

/* The loader reads a lane without stopping it, and discards what it read across these two. */
static inline void begin_moving(struct evalsnoop_lane *lane)
{
    __atomic_add_fetch(&lane->view.sequence, 1, __ATOMIC_SEQ_CST);
}

static inline void end_moving(struct evalsnoop_lane *lane)
{
    begin_moving(lane);
}

/* Makes the lane's owner do its housekeeping soon. The caller holds the mailbox's lock. */
static inline void wake_owner(struct mailbox *mailbox)
{
    if (mailbox->owner)
        STORE(mailbox->owner->mail, 1);
}

/* Where a thread counts while it is outside any lane, so that the inline hooks need no test. */
extern struct evalsnoop_counters evalsnoop_unread_counters;

/* The lane of this lock, or NULL if no thread has entered with it. */
struct evalsnoop_lane *evalsnoop_find_lane(const void *lock);

/* Makes each thread that has a lane of its own do its housekeeping soon. */
void evalsnoop_wake_lanes(void);

#pragma GCC visibility pop
