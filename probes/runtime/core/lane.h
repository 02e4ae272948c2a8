/* The state that the runtime counts in. Start here to read the runtime.
 *
 * A lane serves threads that never run at once, such as those of one GIL. Only the thread that is
 * inside a lane touches it, so counting takes no lock. Up to four tracers can be attached to a
 * process, each through a slot of the control block, and each has a share of every lane: a batch of
 * records, and whatever else its features need. Events are summed into that batch, and a flush
 * sends it to the tracer's BPF program.
 *
 * The runtime has four layers, and each includes only those before it:
 *
 *     base/        memory, clocks, locks and a hash table
 *     core/        lanes, slots, batches, names and the USDT probes
 *     features/    what is recorded: calls, lines, allocations, the GIL and so on
 *     lifecycle/   start-up, threads, forks, and tracers that come and go
 *
 * Two calls go upward. A hook calls evalsnoop_housekeep() now and then, as an adapter does, and a
 * flush begins with evalsnoop_before_flush(). The features' state is declared here, and not with
 * the features, so that a hook reaches it without following a pointer. */
#pragma once

#include "../base/table.h"
#include "evalsnoop/sites.h"

#pragma GCC visibility push(hidden)

enum {
    RETURN_HINTS = 4,
    SENT_CACHE_SIZE = 1024,
    RECENT_REGIONS = 1024,
};

/* What a share knows about a piece of code or a type, which it looks up by address. */
struct known {
    struct node node;
    uint64_t id;
    const struct call *innermost; /* for this and the next, see features/recursion.h */
    uint32_t running;
    uint16_t stretch_floor; /* a slice of fewer nanoseconds is of no interest; see calls.c */
    uint8_t flags;          /* of its description */
    /* Whether the tracer's patterns match it. A type is always selected. */
    bool selected : 1;
    bool module_sent : 1;
    /* Where its records were last found in the batch; see record_at(). */
    uint32_t entered, returned[RETURN_HINTS];
    uint32_t latest; /* the offset of its latest return's record, which the next will likely use */
};

_Static_assert(sizeof(struct known) <= 64, "a call is to touch one cache line of it");

/* The same, in the share of a tracer that samples. */
struct sampled_known {
    struct known known;
    struct evalsnoop_shadow_code *sampled; /* NULL until it is on a shadow stack */
};

/* The records that have not been sent yet, and a hash index of them with twice as many entries. A
 * record is referred to by its offset in bytes. */
struct batch {
    struct evalsnoop_record *records; /* the first is a blank, so that offset 0 matches no key */
    uint32_t *index;                  /* offsets, with linear probing; 0 is a free entry */
    unsigned shift;                   /* 64, less the bits of an entry's number */
    uint32_t capacity;
};

/* The shadow stacks of a tracer that samples. */
struct shadows {
    struct table by_thread;
    struct arena arena;
    struct evalsnoop_shadow_code *spare[64]; /* free lists, by the logarithm of the size */
};

/* One tracer's share of one lane. */
struct share {
    struct evalsnoop_lane *lane;
    struct evalsnoop_batch_view *view;
    struct share *next_timing; /* the lane's next share that times calls */
    uint64_t features;
    uint64_t tick_scale;
    bool is_timed; /* its calls are */
    /* The slices from `top` down to `base`, but not that one, are quick; see quick_calls.h. */
    struct call *top, *base;
    struct batch batch;
    struct table known;
    struct table calls;           /* the open ones, by frame */
    struct table stacks, lineage; /* see features/callers.c */
    uint64_t next_event, next_call;
    uint64_t since_ns; /* when tracing began, even if this lane noticed it later */
    uint64_t sampled_stack, sampled_thread; /* what short holds of the GIL are charged to */
    int64_t bytes_to_sample;
    uint64_t random;
    struct live *live;
    struct shadows shadows;
    bool has_raised_floors; /* of some `known`, since the last flush */
    struct table rankings;  /* see features/slowest.c */
    struct {
        uint64_t thread, switches; /* when it was asked for; `thread` is 0 if it must be again */
        uint32_t id;
    } task; /* the latest in a trace */
    struct evalsnoop_label task_name;
    /* A cache of the ids whose names have been sent, for things such as stacks that have no address
     * and so are not in `known`. */
    uint64_t sent[SENT_CACHE_SIZE];
    struct evalsnoop_slot slot;
    struct evalsnoop_event events[EVALSNOOP_BATCH_EVENTS];
};

/* For each piece of code that has run in a lane: where its lines start, and their counters. */
struct line_maps {
    struct table by_code;
    struct arena arena;
    size_t garbage;                          /* bytes of the arena whose code has been freed */
    const struct evalsnoop_window **windows; /* see struct evalsnoop_thread; NULL until needed */
    /* Zeroed places, which all code shares whose lines are not wanted. */
    const struct evalsnoop_place *blanks;
    size_t blank_count;
    size_t swept;   /* how many counts the latest sweep moved */
    size_t unswept; /* the counters of the maps that are dirty, with an allowance for each map */
    bool is_sweeping;
};

/* A counter for each instruction that has run in a lane; see site_table.c. */
struct sites {
    uint32_t lock;
    struct site_memory *memory; /* NULL until the first is added */
    uint64_t closed;            /* how many of the first sites are known to be closed */
    struct table by_code;
    struct arena units;
};

/* The source files whose version a lane has found out. */
struct files {
    struct table by_name;
    struct arena arena;
    bool is_loading; /* the code being mapped belongs to a module that has just been read */
};

/* An entry of a cache that leads to the shadow memory of features/live.c in one step. */
struct recent_region {
    uintptr_t number; /* the address of the objects, without its low bits; 0 in an empty entry */
    uint32_t *sizes;
};

/* How other threads tell a busy lane of addresses that have been freed. `lock` guards all of it. */
struct mailbox {
    uint32_t lock;
    struct evalsnoop_thread *owner; /* NULL unless the lane is one thread's own */
    struct inbox {
        const void **freed;
        size_t count, bytes;
        bool is_due, overflowed;
    } inbox;
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the counters end on a page. */
struct evalsnoop_lane {
    struct evalsnoop_counters counters; /* this comes first, because it is cleared by whole pages */
    _Alignas(EVALSNOOP_PAGE_BYTES) struct evalsnoop_lane_view view;
    const void *lock; /* NULL if the lane is free for reuse */
    struct mailbox mailbox;
    /* By slot, or NULL. */
    struct share *shares[EVALSNOOP_SLOTS];
    /* The first share that times calls. */
    struct share *timing;
    uint64_t features;
    /* The features and the slots of the shares that have EVALSNOOP_FEATURE_UNDER. */
    uint64_t narrowed_features;
    unsigned narrowed_tracers;
    /* When it was last flushed. */
    uint64_t flushed_ns;
    struct live *live;
    struct recent_region recent_regions[RECENT_REGIONS];
    struct line_maps lines;
    struct sites sites;
    struct files files;
    int64_t bytes_granted;                          /* what counters.bytes_to_go was last set to */
    uint64_t short_holds_ns, next_holder_sample_ns; /* see features/gil.c */
    uint32_t waiting;                               /* how many threads wait for the lock */
    /* While this is set, evalsnoop_settle_hold() records no hold. */
    bool settling;
    /* The value of evalsnoop_generation that its shares are up to date with. */
    uint32_t generation;
    uint32_t opcodes_since; /* the generation in which it began to count opcodes */
    /* This and the next two are scratch space, too large for a thread's small stack. */
    struct evalsnoop_name name;
    struct evalsnoop_name stack;
    char subject[2 * EVALSNOOP_NAME_BYTES];
    struct evalsnoop_lock_user waiters[EVALSNOOP_LISTED_WAITERS];
};

/* The lane whose view is at this address, or NULL for 0. */
static inline struct evalsnoop_lane *lane_at(__u64 view)
{
    return view ? (struct evalsnoop_lane *)(uintptr_t)(view - offsetof(struct evalsnoop_lane, view))
                : NULL;
}

#define FOR_EACH_LANE(lane)                                                          \
    for (struct evalsnoop_lane *lane = lane_at(LOAD(evalsnoop_control.lanes)); lane; \
         lane = lane_at(lane->view.next))

/* Goes through the lane's shares whose tracers want any of the bits of `feature`. */
#define FOR_EACH_SHARE(share, lane, feature)                          \
    for (struct share **share##_at = (lane)->shares, *share;          \
         share##_at < (lane)->shares + EVALSNOOP_SLOTS; share##_at++) \
        if ((share = *share##_at) && share->features & (feature))
#define ANY_FEATURE (~0ULL)
/* The features that report threads by name. */
#define THREAD_FEATURES \
    (EVALSNOOP_FEATURE_GIL | EVALSNOOP_EVENT_FEATURES | EVALSNOOP_FEATURE_PROFILE)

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

/* Call with `running` taken. A loader that sees the new activity must not find the lane at rest
 * until the thread has left. */
static inline void note_activity(struct evalsnoop_lane *lane)
{
    ORDER_STORES();
    lane->view.activity++;
}

/* These two enclose any change that moves a lane's data. The loader reads a lane without stopping
 * it, and discards a copy during which the sequence number changed or was odd. */
static inline void begin_moving(struct evalsnoop_lane *lane)
{
    __atomic_add_fetch(&lane->view.sequence, 1, __ATOMIC_SEQ_CST);
    ORDER_STORES();
}

static inline void end_moving(struct evalsnoop_lane *lane)
{
    begin_moving(lane);
}

/* Makes the lane's owner do its housekeeping soon. The caller holds the mailbox's lock. */
static inline void wake_owner(struct mailbox *mailbox)
{
    if (!mailbox->owner)
        return;
    STORE(mailbox->owner->mail, 1);
    STORE(mailbox->owner->window.code, NULL); /* that may be what has been freed */
}

/* Where a thread counts while it is outside any lane, so that the inline hooks need no test. */
extern struct evalsnoop_counters evalsnoop_unread_counters;
extern struct evalsnoop_site_index evalsnoop_no_sites;

/* The lane of this lock, or NULL if no thread has entered with it. */
struct evalsnoop_lane *evalsnoop_find_lane(const void *lock);

/* Makes each thread that has a lane of its own do its housekeeping soon. */
void evalsnoop_wake_lanes(void);

#pragma GCC visibility pop
