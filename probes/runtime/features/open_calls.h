/* Opening a call, and beginning a slice of it. */
#pragma once

#include "recursion.h"

#pragma GCC visibility push(hidden)

EVALSNOOP_INLINE uint64_t in_ns(const struct share *share, uint64_t ticks)
{
    return (uint64_t)((__uint128_t)ticks * share->tick_scale >> 32);
}

/* The time on the tracer's clock: the CPU's tick counter, if the tracer has given its rate. For a
 * tracer that wants no times it stands still at 0. */
EVALSNOOP_INLINE uint64_t now_ns(const struct share *share)
{
    if (!share->is_timed)
        return 0;
    return EVALSNOOP_UNLIKELY(!share->tick_scale) ? evalsnoop_now_ns()
                                                  : in_ns(share, evalsnoop_ticks());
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

/* What a share's `top` is if no call is known to be running. It is the call of no frame. */
extern struct call evalsnoop_no_call;

/* Lets quick slices begin above this call, which may be NULL. There must be none now. */
EVALSNOOP_INLINE void rest_on(struct share *share, struct call *call)
{
    share->top = share->base = call && call->running && !call->left_at ? call : &evalsnoop_no_call;
}

/* Puts a call that is in its first slice, a quick one, into the table. */
EVALSNOOP_INLINE void file_call(struct share *share, struct call *call)
{
    table_insert(&share->calls, &call->node);
    call->is_filed = true;
    call->running = call->in_lineage = call->inherited = false;
    call->began = in_ns(share, call->slice_began);
    call->earlier_slices = call->resumes = call->left_at = call->away = call->number = 0;
}

/* Turns the share's quick slices into ordinary ones. */
void evalsnoop_file_calls(struct share *share);

EVALSNOOP_INLINE void file_calls(struct share *share)
{
    if (share->top != share->base)
        evalsnoop_file_calls(share);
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
    call->running = call->in_lineage = call->is_quick = false;
    call->is_filed = true;
    call->inherited = inherited;
    call->number = 0;
    return call;
}

/* Call after open_call(). */
void evalsnoop_open_details(const struct share *share, struct call *call);

/* The thread is running again in a call that it had switched away from. */
void evalsnoop_come_back(const struct share *share, struct call *call);

EVALSNOOP_INLINE struct outers outers_above(const struct known *function, const struct call *parent)
{
    return function->running && parent ? outers_of(function, parent->root) : (struct outers){0};
}

EVALSNOOP_INLINE void begin_slice(struct share *share, struct call *call, struct call *parent,
                                  struct stack *stack, struct outers outers)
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
    call->outers = outers;
    if (!call->inherited)
        join_outers(call->function, call);
    call->running = true;
    share->top = share->base = call;
    call->slice_began = now_ns(share);
}

/* The call of a live frame, which is opened now if it began before tracing did. NULL if its
 * function is not selected. */
struct call *evalsnoop_running_call(struct share *share, const void *frame);

#pragma GCC visibility pop
