/* Opening a call, and beginning a slice of it. */
#pragma once

#include "call.h"

#pragma GCC visibility push(hidden)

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
