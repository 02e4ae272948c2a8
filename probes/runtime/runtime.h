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

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)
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
    _Alignas(4096) struct evalsnoop_lane_view view;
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

/* The tick counters of two cores can differ by a hair. */
static inline uint64_t minus(uint64_t later, uint64_t earlier)
{
    return later > earlier ? later - earlier : 0;
}

/* adapter.c */

/* NULL until the interpreter has started. It has all its members, except perhaps fill_places. */
extern const struct evalsnoop_adapter *evalsnoop_adapter;
void evalsnoop_adopt(const struct evalsnoop_adapter *adapter, size_t size);

/* arming.c */

extern uint32_t evalsnoop_generation; /* changes with the slots in force */

/* Takes note of new slots, and of tracers that have gone. */
void evalsnoop_review_slots(void);

/* Copies slot `number` if it is in force. Returns its token, or 0. `copy` may be NULL. */
uint64_t evalsnoop_slot_in_force(int number, struct evalsnoop_slot *copy);

void evalsnoop_arming_after_fork(void);

/* questions.c */

/* Asks the holders of these leases whether they want this process, and fills a slot for each that
 * does, if the control block's state allows. Returns the leases of those that want it. */
uint32_t evalsnoop_greet_tracers(uint32_t leases);

/* Those of the leases whose loaders have taken note of this process. */
uint32_t evalsnoop_known_to(uint32_t leases);

/* launchers.c */

enum launcher_wait {
    LAUNCHER_SETTLED, /* it has armed this process, or never will */
    LAUNCHER_READY,   /* it wants this process, which has no slot of it yet */
    LAUNCHER_SILENT,
    LAUNCHER_BUSY, /* it is at work, perhaps on attaching to this binary */
};

/* The most that any tracer that launched this process gives reason to wait. `replies` is a copy of
 * those in the control block. */
enum launcher_wait evalsnoop_check_launchers(const __u8 *replies);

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

/* NULL if no thread has entered with this lock. */
struct evalsnoop_lane *evalsnoop_find_lane(const void *lock);
void evalsnoop_threads_after_fork(void);
struct evalsnoop_lane *evalsnoop_new_lane(const void *lock);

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

/* own_lanes.c */

/* The thread that has closed the lanes to all others, if one has. */
extern const struct evalsnoop_thread *evalsnoop_closer;

/* Gives the calling thread a lane until it ends. NULL if there is no memory. */
struct evalsnoop_lane *evalsnoop_own_lane(void);

/* Makes each thread that has its own lane tick. */
void evalsnoop_wake_lanes(void);
void evalsnoop_read_mail(struct evalsnoop_lane *lane);
void evalsnoop_mailbox_after_fork(struct evalsnoop_lane *lane);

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

/* Moves into batches what the thread inside the lane keeps where the loader cannot read it. */
void evalsnoop_settle(struct evalsnoop_lane *lane);

void evalsnoop_flush(struct evalsnoop_lane *lane);
void evalsnoop_send_events(struct share *share);

/* How long after its last flush the lane is due for the next. */
uint64_t evalsnoop_flush_interval(const struct evalsnoop_lane *lane);

/* Makes the lane's shared counters readable for BPF. */
void evalsnoop_touch_counters(const struct evalsnoop_lane *lane);

bool evalsnoop_batch_init(struct batch *batch);
void evalsnoop_batch_release(struct batch *batch);

/* The place of the record with this key, which is added if there is none. */
uint32_t evalsnoop_find_record(struct share *share, uint32_t tag, uint64_t id, uint64_t other);

EVALSNOOP_INLINE uint32_t *index_entry(const struct batch *batch, uint32_t tag, uint64_t id,
                                       uint64_t other)
{
    return &batch->index[((id + 3 * other + tag) * GOLDEN_RATIO) >> batch->shift];
}

EVALSNOOP_INLINE struct evalsnoop_record *record_in(const struct batch *batch, uint32_t offset)
{
    return (struct evalsnoop_record *)((char *)batch->records + offset);
}

EVALSNOOP_INLINE uint32_t offset_of_record(const struct batch *batch,
                                           const struct evalsnoop_record *record)
{
    return (uint32_t)((const char *)record - (const char *)batch->records);
}

/* A record lies in two cache lines. */
EVALSNOOP_INLINE void prefetch_record(const struct batch *batch, uint32_t offset)
{
    const struct evalsnoop_record *record = record_in(batch, offset);
    __builtin_prefetch(record, 1);
    __builtin_prefetch(&record->buckets[EVALSNOOP_OCTAVE_BUCKETS - 1], 1);
}

EVALSNOOP_INLINE bool has_key(const struct evalsnoop_record *record, uint32_t tag, uint64_t id,
                              uint64_t other)
{
    return record->key.tag == tag && record->key.id == id && record->key.other == other;
}

/* The record to add an event to. It is good until the next call. `hint` remembers its place, which
 * spares the index: with many keys, that is a cache miss. Any earlier hint, or 0, is safe. */
EVALSNOOP_INLINE struct evalsnoop_record *record_at(struct share *share, uint32_t *hint,
                                                    uint32_t tag, uint64_t id, uint64_t other)
{
    struct evalsnoop_record *record = record_in(&share->batch, *hint);
    if (EVALSNOOP_UNLIKELY(!has_key(record, tag, id, other))) {
        *hint = evalsnoop_find_record(share, tag, id, other);
        record = record_in(&share->batch, *hint);
    }
    return record;
}

static inline struct evalsnoop_record *record_for(struct share *share, uint32_t tag, uint64_t id,
                                                  uint64_t other)
{
    uint32_t hint = *index_entry(&share->batch, tag, id, other);
    return record_at(share, &hint, tag, id, other);
}

/* Adds a time to a histogram. Returns the record, for its second sum. `hints` may be NULL. */
EVALSNOOP_INLINE struct evalsnoop_record *record_time(struct share *share,
                                                      uint32_t hints[RETURN_HINTS], uint32_t tag,
                                                      uint64_t id, uint64_t other, uint64_t ns)
{
    unsigned bucket = evalsnoop_bucket(ns), octave = bucket / EVALSNOOP_OCTAVE_BUCKETS;
    tag |= octave << EVALSNOOP_TAG_DETAIL_SHIFT;
    struct evalsnoop_record *record =
        hints ? record_at(share, &hints[(octave + other) % RETURN_HINTS], tag, id, other)
              : record_for(share, tag, id, other);
    record->count++;
    record->sum[0] += ns;
    record->buckets[bucket % EVALSNOOP_OCTAVE_BUCKETS]++;
    if (EVALSNOOP_UNLIKELY(ns < record->min))
        record->min = ns;
    if (EVALSNOOP_UNLIKELY(ns > record->max))
        record->max = ns;
    return record;
}

static inline void record_amount(struct share *share, uint32_t tag, uint64_t id, uint64_t amount)
{
    struct evalsnoop_record *record = record_for(share, tag, id, 0);
    record->count++;
    record->sum[0] += amount;
}

static inline void count_no_memory(struct share *share)
{
    record_for(share, EVALSNOOP_KIND_NO_MEMORY, 0, 0)->count++;
}

/* names.c */

/* Describes it, and names it to the tracer if selected. NULL if there is no memory. */
struct known *evalsnoop_meet(struct share *share, const void *address, bool is_code);
void evalsnoop_name_opcodes(struct share *share);

/* Encodes a description in `name`, and gives it its id. */
void evalsnoop_compose(struct evalsnoop_name *name,
                       const struct evalsnoop_description *description);

/* Sends the name, unless it is known to have been sent. Returns its id. */
uint64_t evalsnoop_send_once(struct share *share, const struct evalsnoop_name *name);

/* Sets evalsnoop_thread.id, and under an interpreter that offers the GIL feature also its tid. */
void evalsnoop_identify_thread(void);

/* Makes evalsnoop_thread.id known to the lane's tracers. */
void evalsnoop_name_thread(struct evalsnoop_lane *lane);

/* The id of the calling thread's stack as it is now. */
uint64_t evalsnoop_stack_id(struct share *share);

static inline struct known *know(struct share *share, const void *address, bool is_code)
{
    struct node *node = table_find(&share->known, address);
    return EVALSNOOP_UNLIKELY(!node) ? evalsnoop_meet(share, address, is_code)
                                     : (struct known *)node;
}

/* allocs.c */

void evalsnoop_label_size_classes(struct evalsnoop_counters *counters);

/* sampling.c */

/* A random number with the exponential distribution and a mean of 1. */
double evalsnoop_exponential(uint64_t *state);

void evalsnoop_sampling_reset(struct evalsnoop_lane *lane);

/* live.c */

struct live *evalsnoop_live_new(struct share *share);
void evalsnoop_live_free(struct live *live);

/* A sample, to be reported again when its block is freed. */
void evalsnoop_live_keep(struct live *live, const void *block,
                         const struct evalsnoop_record *sample);

/* lines.c */

void evalsnoop_lines_sweep(struct evalsnoop_lane *lane);
void evalsnoop_lines_forget(struct evalsnoop_lane *lane, const void *code);
void evalsnoop_lines_release(struct evalsnoop_lane *lane);

/* files.c */

/* Notes the time, before any code is loaded. */
void evalsnoop_files_start(void);

/* The code is about to run for the first time. If it is a module, which has thus just been read,
 * this notes the version of its file and returns true. */
bool evalsnoop_note_module(struct evalsnoop_lane *lane, const void *code);

/* Composes, in lane->name, the path of the code's file and the version that the code came from. */
void evalsnoop_name_file(struct evalsnoop_lane *lane, const void *code);
void evalsnoop_files_release(struct evalsnoop_lane *lane);

/* gil.c */

static inline bool offers_gil(void)
{
    return evalsnoop_control.features & EVALSNOOP_FEATURE_GIL;
}

/* The calling thread has entered the lane; or its hold so far is to be recorded. */
void evalsnoop_gil_taken(struct evalsnoop_lane *lane);
void evalsnoop_gil_settle(struct evalsnoop_lane *lane);

/* The holder has only now noticed this tracer. Records its hold, which dates from `began`. */
void evalsnoop_gil_backdate(struct share *share, uint64_t began);

/* The other threads are gone, or will never take the lock. */
void evalsnoop_gil_drop_waiters(struct evalsnoop_lane *lane);

/* per_event.c */

enum frame_event {
    FRAME_CALLED,
    FRAME_RESUMED,
    FRAME_YIELDED,
    FRAME_ENDED,
};

void evalsnoop_fire_frame(enum frame_event event, const void *frame, const void *code);
void evalsnoop_fire_exception(const void *frame, const void *code, const void *type);
void evalsnoop_fire_step(const struct evalsnoop_step *step, uint32_t line);
void evalsnoop_fire_alloc(const void *type, size_t bytes);

EVALSNOOP_INLINE bool is_probed(void)
{
    return EVALSNOOP_UNLIKELY(__atomic_load_n(&evalsnoop_control.call_semaphore, __ATOMIC_RELAXED));
}

/* shadow.c */

void evalsnoop_shadows_catch_up(struct evalsnoop_lane *lane);
void evalsnoop_shadow_forget(struct share *share, struct evalsnoop_shadow_code *record);
void evalsnoop_shadows_release(struct share *share);

/* The calling thread has entered the lane, or is at a tick. */
static inline void update_watch(struct evalsnoop_lane *lane)
{
    evalsnoop_thread.shadow = NULL;
    if (lane->features & EVALSNOOP_FEATURE_PROFILE)
        evalsnoop_shadows_catch_up(lane);
    evalsnoop_thread.is_watched = evalsnoop_thread.shadow || is_probed();
    evalsnoop_thread.sampled.may_have_frames = true;
}

/* usdt.c */

void evalsnoop_send(const struct evalsnoop_message *message);
void evalsnoop_publish_leases(void);

static inline bool lease_is_held(uint32_t lease)
{
    return *(volatile const uint16_t *)(uintptr_t)evalsnoop_control.semaphores[lease] != 0;
}

static inline void send_to(const struct share *share, enum evalsnoop_message_kind kind,
                           const void *data, uint64_t size)
{
    evalsnoop_send(&(struct evalsnoop_message){kind, share->lane->view.number, share->slot.token,
                                               ADDRESS(data), size});
}

#pragma GCC visibility pop
