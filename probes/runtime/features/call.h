/* A call that has begun and not yet ended.
 *
 * A call runs in slices: one for a function, and one more for each resume of a generator. Only
 * calls of selected functions, those that match the tracer's patterns, are kept. Stacks grow upward
 * here, so a call's caller is below it. */
#pragma once

#include "../core/batch.h"

#pragma GCC visibility push(hidden)

/* A chain of frames: a thread's, or a greenlet's. Kept only for tracers that select functions. */
struct stack {
    struct node node;
    struct call *top;  /* its innermost running call; NULL or stale if that is not known */
    bool is_all_known; /* none of its selected frames began before tracing did */
};

/* The running calls of one function on one stack; see recursion.h. */
struct outers {
    const struct call *nearest;
    uint32_t callers; /* 0 if there are no such calls */
};

/* Once it is filed, it is in its share's `calls`, under the address of its frame. */
struct call {
    struct node node;
    struct known *function;
    struct call *parent;  /* the nearest selected call below, during this slice */
    uint64_t caller_id;   /* the id of the function that was its parent when it began */
    uint64_t slice_began; /* in ticks while the slice is quick, and else in nanoseconds */
    uint64_t children;    /* the time of other calls' slices that ran with it as their parent */
    struct outers outers; /* during this slice */
    uint16_t recursion;   /* flags of enum evalsnoop_tag */
    bool is_quick;        /* its slice is; see quick_calls.h */
    bool is_filed;
    uint32_t record; /* if it is untimed and not filed, the offset of its own */

    /* These are set when it is filed. */
    bool running; /* in a slice that is not quick */
    /* Whether callers.c has entered it in its table for finding recursion. */
    bool in_lineage;
    bool inherited; /* it began before tracing did */
    uint64_t began;
    uint64_t earlier_slices; /* the total time of the slices that have ended */
    uint64_t resumes;
    /* When its thread switched to another greenlet; 0 once it is seen to be back. */
    uint64_t left_at;
    uint64_t away;       /* how much of this slice its thread has spent in other greenlets */
    uint64_t number;     /* in a trace; 0 until its first event */
    uint64_t c_function; /* in a trace, the id of the C function that it is calling, or 0 */

    /* And these while it is `running`. */
    const struct call *root; /* the outermost selected call, which tells one stack from another */
    struct stack *stack;     /* the stack that it runs on; may be NULL */
    uint32_t depth;
};

/* The features under which a call is a struct detailed_call. */
#define DETAIL_FEATURES (EVALSNOOP_FEATURE_SLOWEST | EVALSNOOP_FEATURE_LABELS)

enum {
    AWAIT_LINES = 12, /* so many lines of one call are kept apart */
};

struct details {
    /* For slowest.c */
    struct evalsnoop_delays delays;     /* in the slices that have ended */
    struct evalsnoop_delays baseline;   /* its thread's, less those of this slice */
    struct evalsnoop_delays on_leaving; /* its thread's, at `left_at` */
    uint64_t yielded_at;
    uintptr_t position; /* where it last stopped */
    uint32_t line;      /* and the line of that */
    uint32_t await_count;
    struct await {
        uint32_t line;
        uint32_t count;
        uint64_t ns;
    } awaits[AWAIT_LINES];
    /* For labels.c */
    const void *context; /* in which it began */
    bool is_label_own;   /* it was set during the call */
    bool is_label_read;
    struct evalsnoop_label label;
};

struct detailed_call {
    struct call call;
    struct details details;
};

static inline struct details *details_of(struct call *call)
{
    return &((struct detailed_call *)call)->details;
}

/* Goes through the shares of the calling thread's lane whose tracers want calls. */
#define FOR_EACH_TIMING(share)                                                               \
    for (struct share *share = evalsnoop_thread.lane ? evalsnoop_thread.lane->timing : NULL; \
         share; share = share->next_timing)

#pragma GCC visibility pop
