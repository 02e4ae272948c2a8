/* The runtime's own state, which is no part of the API. It is installed only so that the hottest
 * hooks of evalsnoop.h can be inline. */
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
    EVALSNOOP_WINDOW_CACHE_SIZE = 1 << 15,
    EVALSNOOP_WINDOW_CACHE_UNITS = 64, /* so many units of bytecode share an entry of that cache */
};

/* What the inline hooks count into. Each lane has one of these, which all its tracers share. */
struct evalsnoop_counters {
    struct evalsnoop_pairs pairs;
    const void *ignored[EVALSNOOP_IGNORED_CACHE_SIZE]; /* a cache of code that no tracer selects */
    bool ignores_any; /* until it does, that cache need not take room in the processor's */
    /* The type that each entry of `objects` and `deaths` counts. */
    const void *types[EVALSNOOP_TYPE_CACHE_SIZE];
    /* For each of `types`: the size of an object from a free list; see features/type_cache.h. */
    struct evalsnoop_recycled {
        uint16_t bytes; /* 0 if it is not known */
        uint16_t item_bytes;
    } recycled[EVALSNOOP_TYPE_CACHE_SIZE];
    int64_t bytes_to_go; /* bytes of requests until the next evalsnoop_consider_sample() */
    /* The loader reads these three as one array. */
    struct evalsnoop_record objects[EVALSNOOP_TYPE_CACHE_SIZE];
    struct evalsnoop_record deaths[EVALSNOOP_TYPE_CACHE_SIZE];
    struct evalsnoop_record requests[EVALSNOOP_SIZE_CLASSES];
    const void *passed_over[EVALSNOOP_IGNORED_CACHE_SIZE]; /* see evalsnoop_passes_over() */
    /* The latest code that was not passed over, and the tracers that select it. */
    const void *selected_code;
    unsigned selectors;
};

/* All that a thread needs to count the lines of one piece of code. */
struct evalsnoop_window {
    const void *code; /* NULL if the window is closed */
    size_t bytes;     /* of its bytecode, up to a limit */
    /* Its places, offset so that an instruction's address indexes them. They are blank if its lines
     * are not wanted. */
    uintptr_t places;
    uintptr_t counts; /* its counters, offset so that a line number indexes them */
};

/* Time for which a thread could not get on: it waited for the GIL, or it collected garbage. */
struct evalsnoop_delays {
    uint64_t gil_ns, gc_ns;
};

/* What the runtime keeps for each thread. A generation is a number that changes whenever a tracer
 * comes or goes. */
struct evalsnoop_thread {
    /* Its lane's; outside a lane, a spare set that nobody reads. */
    struct evalsnoop_counters *counters;
    struct evalsnoop_lane *lane;
    uint32_t previous_opcode;
    uint32_t previous_site; /* for the agent's stubs: see probes/agent/dispatch/stubs.h */
    int32_t budget;         /* events until the next evalsnoop_housekeep() */
    int32_t gates_to_go;    /* for the agent too */
    uint64_t mail; /* if it has a lane of its own, others set this to make it do its housekeeping */
    uintptr_t last_block; /* of the latest allocator request */
    size_t last_size;

    struct evalsnoop_window window; /* a copy of that of the code which it ran last */
    /* Its lane's cache of the windows that it may switch to, by the address of an instruction. This
     * is valid only while `window` is open. */
    const struct evalsnoop_window **windows;

    uint32_t opcodes_since; /* the generation that previous_opcode belongs to */
    uint32_t named_since;   /* the generation whose tracers have been sent its name */
    bool awaits_name;       /* the adapter cannot tell its name yet */
    uint64_t id, tid;
    uint64_t pause_began, wait_began;
    /* The lane whose lock it is waiting for, and the entry of a lane's waiters that it used
     * last. */
    struct evalsnoop_lane *awaited;
    uint32_t waiter; /* an index */
    /* The time of its latest evalsnoop_switch(), on each slot's clock. */
    uint64_t switched_at[EVALSNOOP_SLOTS];

    /* The one tracer's share that wants its calls, if features/quick_calls.h can serve that. */
    struct share *quick;
    bool is_watched;                 /* a sampler, or the per-event probes, must see its calls */
    struct evalsnoop_shadow *shadow; /* the first of its shadow stacks; NULL outside a lane */
    struct evalsnoop_sampled_thread sampled;

    struct evalsnoop_lane *own_lane; /* of a thread that enters with no lock */

    /* Its delays so far, and as they were at its latest evalsnoop_switch(). */
    struct evalsnoop_delays delays, delays_at_switch;
    uint64_t gil_ns_before_pause;

    /* Its lane's, once it has counted a site there; until then an empty one. */
    struct evalsnoop_site_index *sites;
};

#ifdef EVALSNOOP_DYNAMIC_TLS
#define EVALSNOOP_TLS __thread
#elif defined(__PIC__) && !defined(__PIE__)
#define EVALSNOOP_TLS __thread __attribute__((tls_model("initial-exec")))
#else
#define EVALSNOOP_TLS __thread __attribute__((tls_model("local-exec")))
#endif

extern struct evalsnoop_control evalsnoop_control;
extern EVALSNOOP_TLS struct evalsnoop_thread evalsnoop_thread;

struct evalsnoop_adapter;
struct evalsnoop_step;

void evalsnoop_start_sized(const struct evalsnoop_adapter *adapter, size_t size);
/* The work that hooks put off: it notices tracers that have come or gone, forgets what other
 * threads have freed, and flushes data that has grown old. */
void evalsnoop_housekeep(void);
/* The slow paths of evalsnoop_count_object(), evalsnoop_count_request() and
 * evalsnoop_count_buffer(). */
void evalsnoop_count_new_type(const void *type, size_t bytes);
void evalsnoop_consider_request(const void *block, size_t size);
void evalsnoop_consider_sample(const void *block, size_t size);

/* For a step in code that is the interpreter's own, and has no lines. It lets the later ones take
 * the fast path, to which the code is then known as `key`. */
void evalsnoop_skip_code(const struct evalsnoop_step *step, const void *key);

/* These four are for the agent, which can come late and can fail.
 *
 * The first is instead of evalsnoop_start(): it lets a launching tracer find out why. The second
 * tells each tracer that counting has ended, and the third that one event is missing. The fourth
 * opens the call of a frame that is already running, so that it can be ended after it has gone;
 * it returns whether any tracer selects it. */
void evalsnoop_await_launchers(void);
void evalsnoop_give_up(enum evalsnoop_verdict verdict);
void evalsnoop_lose_event(void);
bool evalsnoop_adopt_frame(const void *frame);

/* The entry for an address in a direct-mapped cache, whose size is a power of two. */
EVALSNOOP_INLINE size_t evalsnoop_cache_index(const void *address, size_t size)
{
    return ((uintptr_t)address >> 4) & (size - 1);
}

EVALSNOOP_INLINE const struct evalsnoop_window **evalsnoop_window_entry(const void *here,
                                                                        unsigned unit)
{
    return &evalsnoop_thread.windows[(uintptr_t)here / unit / EVALSNOOP_WINDOW_CACHE_UNITS %
                                     EVALSNOOP_WINDOW_CACHE_SIZE];
}

/* A signal handler may jump out of this at any point, so the window is closed meanwhile. */
EVALSNOOP_INLINE void evalsnoop_use_window(const struct evalsnoop_window *window)
{
    volatile struct evalsnoop_window *own = &evalsnoop_thread.window;
    own->code = NULL;
    own->bytes = window->bytes;
    own->places = window->places;
    own->counts = window->counts;
    own->code = window->code;
}

/* Moves the thread to the window of other code, if the cache has that. While the thread has mail,
 * the cache may hold code that another thread has freed. */
EVALSNOOP_INLINE bool evalsnoop_switch_window(const void *code, const void *here, unsigned unit)
{
    if (!evalsnoop_thread.window.code || evalsnoop_any_or(0, &evalsnoop_thread.mail))
        return false;
    const struct evalsnoop_window *window = *evalsnoop_window_entry(here, unit);
    if (!window || window->code != code)
        return false;
    evalsnoop_use_window(window);
    return true;
}

/* The place of an instruction in the code of the thread's window. */
EVALSNOOP_INLINE const struct evalsnoop_place *evalsnoop_place_at(const void *here, unsigned unit)
{
    return (const struct evalsnoop_place *)(evalsnoop_thread.window.places +
                                            (uintptr_t)here *
                                                (sizeof(struct evalsnoop_place) / unit));
}

EVALSNOOP_INLINE void evalsnoop_count_step(const void *here, const void *previous, unsigned unit)
{
    uint32_t line = evalsnoop_place_at(here, unit)->starts;
    if (EVALSNOOP_UNLIKELY(line) && here != previous &&
        line != evalsnoop_place_at(previous, unit)->continues)
        ((uint32_t *)evalsnoop_thread.window.counts)[line]++;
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
