/* Open calls, for calls.c, which keeps them, callers.c, which relates them to each other, and
 * trace.c, which reports on them. */
#pragma once

#include "runtime.h"

#pragma GCC visibility push(hidden)

/* A chain of frames: a thread's, or a greenlet's. Kept only for tracers that select functions. */
struct stack {
    struct node node;
    struct call *top;  /* its innermost running call; NULL or stale if that is not known */
    bool is_all_known; /* it has no selected frame that is older than the tracer */
};

struct call {
    struct node node;
    struct known *function;
    struct call *parent; /* the nearest selected call below, during this slice */
    const void *root;    /* the outermost such call: it tells one stack from another */
    struct stack *stack; /* whose top it is, while no call runs above it; may be NULL */
    uint64_t caller_id;  /* the function of its first parent */
    uint64_t began;
    uint64_t slice_began;
    uint64_t earlier_slices; /* their total time */
    uint64_t children;       /* the time of the slices charged to it */
    uint64_t resumes;
    uint64_t left_at; /* when its thread went on with other frames, if it has not been seen since */
    uint64_t away;    /* how much of this slice its thread has spent on other frames */
    uint32_t depth;
    uint16_t recursion; /* flags of enum evalsnoop_tag */
    bool running;
    bool in_lineage;
    bool inherited;      /* it began before tracing did */
    uint64_t number;     /* in a trace; 0 until its first event */
    uint64_t c_function; /* the one that it is calling, in a trace */
};

#define FOR_EACH_TIMING(share)                                                               \
    for (struct share *share = evalsnoop_thread.lane ? evalsnoop_thread.lane->timing : NULL; \
         share; share = share->next_timing)

EVALSNOOP_INLINE uint64_t now_ns(const struct share *share)
{
    if (EVALSNOOP_UNLIKELY(!share->tick_scale))
        return evalsnoop_now_ns();
    return (uint64_t)((__uint128_t)evalsnoop_ticks() * share->tick_scale >> 32);
}

EVALSNOOP_INLINE bool traces(const struct share *share)
{
    return share->features & EVALSNOOP_FEATURE_TRACE;
}

/* The call of a live frame, which is opened now if it is older than the tracer. NULL if its
 * function is not selected. */
struct call *evalsnoop_running_call(struct share *share, const void *frame);

/* The nearest selected call at or below `frame`, which has no running call itself. Sets `stack` to
 * the one that the thread runs on, or to NULL. */
struct call *evalsnoop_find_parent(struct share *share, const void *frame, struct stack **stack);

/* The flags of enum evalsnoop_tag that a new call gets for running above `parent`. */
uint16_t evalsnoop_recursion_of(struct share *share, const struct call *call, struct call *parent);

/* For a call with `in_lineage` set, when it stops running. */
void evalsnoop_leave_lineage(struct share *share, struct call *call);

void evalsnoop_callers_release(struct share *share);

void evalsnoop_trace_call(struct share *share, struct call *call, enum evalsnoop_event_kind kind,
                          uint16_t flags, uint64_t now);

/* `line` is the one that starts here, or 0. Returns whether a trace wants this code's steps. */
bool evalsnoop_trace_step(const void *frame, const void *code, uint32_t line);

#pragma GCC visibility pop
