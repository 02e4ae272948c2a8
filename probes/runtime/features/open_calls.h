/* A call that has begun and not yet ended, and how one is opened.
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

/* It is in its share's `calls`, under the address of its frame. */
struct call {
    struct node node;
    struct known *function;
    struct call *parent; /* the nearest selected call below, during this slice */
    const void *root;    /* the outermost such call, which tells one stack from another */
    struct stack *stack; /* the stack that it runs on; may be NULL */
    uint64_t caller_id;  /* the id of the function that was its parent when it began */
    uint64_t began;
    uint64_t slice_began;
    uint64_t earlier_slices; /* the total time of the slices that have ended */
    uint64_t children;       /* the time of other calls' slices that ran with it as their parent */
    uint64_t resumes;
    /* When its thread switched to another greenlet; 0 once it is seen to be back. */
    uint64_t left_at;
    uint64_t away; /* how much of this slice its thread has spent in other greenlets */
    uint32_t depth;
    uint16_t recursion; /* flags of enum evalsnoop_tag */
    bool running;
    /* Whether callers.c has entered it in its table for finding recursion. */
    bool in_lineage;
    bool inherited;      /* it began before tracing did */
    uint64_t number;     /* in a trace; 0 until its first event */
    uint64_t c_function; /* in a trace, the id of the C function that it is calling, or 0 */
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

/* The time on the tracer's clock: the CPU's tick counter, if the tracer has given its rate. */
EVALSNOOP_INLINE uint64_t now_ns(const struct share *share)
{
    if (EVALSNOOP_UNLIKELY(!share->tick_scale))
        return evalsnoop_now_ns();
    return (uint64_t)((__uint128_t)evalsnoop_ticks() * share->tick_scale >> 32);
}

/* Whether the tracer wants each call as events, instead of sums. */
EVALSNOOP_INLINE bool traces(const struct share *share)
{
    return share->features & EVALSNOOP_FEATURE_TRACE;
}

/* Whether the tracer wants more of a call than sums. One test keeps all that off the usual path. */
EVALSNOOP_INLINE bool wants_more(const struct share *share)
{
    return EVALSNOOP_UNLIKELY(share->features & (EVALSNOOP_FEATURE_TRACE | DETAIL_FEATURES));
}

/* Whether calls become records. They may become events as well. */
EVALSNOOP_INLINE bool counts(const struct share *share)
{
    return !traces(share) || share->slot.flags & EVALSNOOP_SLOT_COUNTS_CALLS;
}

EVALSNOOP_INLINE struct call *open_call(struct share *share, const void *frame,
                                        struct known *function, bool inherited)
{
    struct call *call = (struct call *)table_add(&share->calls, frame);
    if (EVALSNOOP_UNLIKELY(!call)) {
        count_no_memory(share);
        return NULL;
    }
    call->function = function;
    call->earlier_slices = call->children = call->resumes = 0;
    call->recursion = 0;
    call->running = call->in_lineage = false;
    call->inherited = inherited;
    call->number = 0;
    return call;
}

/* Call after open_call(). */
void evalsnoop_open_details(const struct share *share, struct call *call);

/* The thread is running again in a call that it had switched away from. */
void evalsnoop_come_back(const struct share *share, struct call *call);

EVALSNOOP_INLINE void begin_slice(struct share *share, struct call *call, struct call *parent,
                                  struct stack *stack)
{
    if (parent && EVALSNOOP_UNLIKELY(parent->left_at))
        evalsnoop_come_back(share, parent);
    call->left_at = call->away = 0;
    call->parent = parent;
    call->depth = parent ? parent->depth + 1 : 0;
    call->root = parent ? parent->root : call;
    call->stack = stack;
    if (stack)
        stack->top = call;
    call->function->running++;
    call->running = true;
    call->slice_began = now_ns(share);
}

/* The call of a live frame, which is opened now if it began before tracing did. NULL if its
 * function is not selected. */
struct call *evalsnoop_running_call(struct share *share, const void *frame);

#pragma GCC visibility pop
