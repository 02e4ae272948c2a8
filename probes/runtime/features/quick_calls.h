/* The usual call, return, yield and resume, in a few dozen instructions each.
 *
 * Nearly every call is made by the latest one that is still running, and ends before it. So while
 * one tracer alone wants calls, and only their sums, a new slice is just linked on to the share's
 * `top`. Such a slice is quick: its call need not be in the table of open calls, and lacks what
 * calls.c needs to deal with threads, greenlets and unselected frames. Before anything else looks
 * at calls, and before a flush, evalsnoop_file_calls() makes up for that. It does so once for a
 * slice, and most have ended by then.
 *
 * Each function here either does all that the hook must, or changes nothing of consequence and
 * returns false. */
#pragma once

#include "open_calls.h"

/* Runs one of the functions below, each of which is compiled once with a clock and once without. */
#define QUICKLY(function, share, ...) \
    ((share)->is_timed ? function(share, __VA_ARGS__, true) : function(share, __VA_ARGS__, false))

enum {
    /* Within this, a slice's nanoseconds can be worked out in 64 bits. */
    LONGEST_QUICK_TICKS = 1 << 20,
};

/* Records a timed call that has had one slice, and has just ended. That may flush the lane. */
__attribute__((visibility("hidden"), noinline)) void
evalsnoop_record_return(struct share *share, const struct call *call, uint64_t slice);

/* Fails if the batch has no such record yet. */
EVALSNOOP_INLINE bool count_quick_entry(const struct batch *batch, struct call *call,
                                        struct known *function, bool is_timed)
{
    uint32_t tag = is_timed ? EVALSNOOP_KIND_ENTERED : EVALSNOOP_KIND_COUNTED | call->recursion;
    uint64_t other = is_timed ? 0 : call->caller_id;
    uint32_t *hint = is_timed ? &function->entered : hint_for(function->returned, tag, other);
    if (EVALSNOOP_UNLIKELY(!has_key(record_in(batch, *hint), tag, function->id, other)) &&
        !(*hint = *search_index(batch, tag, function->id, other)))
        return false;
    if (is_timed) {
        record_in(batch, *hint)->count++;
        call->children = 0;
        prefetch_record(batch, function->latest);
    } else {
        record_in(batch, call->record = *hint)->sum[0]++;
    }
    return true;
}

EVALSNOOP_INLINE void push_slice(struct share *share, struct call *call, bool is_timed)
{
    call->is_quick = true;
    call->parent = share->top;
    share->top = call;
    if (is_timed)
        call->slice_began = evalsnoop_ticks();
}

EVALSNOOP_INLINE void pop_slice(struct share *share, struct call *call, uint64_t slice)
{
    leave_outers(call->function, call);
    call->is_quick = false;
    share->top = call->parent;
    call->parent->children += slice;
}

/* The new call is filled in while it is still a spare one, so that few values are held at once. */
EVALSNOOP_INLINE bool quick_call(struct share *share, const void *frame, const void *code,
                                 const void *caller, bool is_timed)
{
    struct call *call = (struct call *)share->calls.spare;
    if (EVALSNOOP_UNLIKELY(share->top->node.key != caller || !call))
        return false;
    call->node.key = frame;
    call->caller_id = share->top->function->id;
    struct known *function = (struct known *)table_find(&share->known, code);
    if (EVALSNOOP_UNLIKELY(!function || !function->selected))
        return false;
    call->function = function;
    call->outers = (struct outers){NULL, 0};
    call->recursion = 0;
    if (function->running) {
        call->outers = outers_of(function, share->base->root);
        if ((call->recursion = recursion_among(call->outers, call->caller_id)) == RECURSION_UNKNOWN)
            return false;
    }
    if (!count_quick_entry(&share->batch, call, function, is_timed))
        return false;
    share->calls.spare = call->node.next;
    call->is_filed = false;
    join_outers(function, call);
    push_slice(share, call, is_timed);
    return true;
}

/* Fails if the slice is one of the longest, which calls.c has to see. */
EVALSNOOP_INLINE bool time_slice(const struct share *share, const struct call *call,
                                 uint64_t *slice)
{
    uint64_t ticks = evalsnoop_ticks() - call->slice_began;
    *slice = ticks * share->tick_scale >> 32;
    return !EVALSNOOP_UNLIKELY(ticks >= LONGEST_QUICK_TICKS ||
                               *slice >= call->function->stretch_floor);
}

EVALSNOOP_INLINE void record_quick_return(struct share *share, const struct call *call,
                                          uint64_t slice)
{
    struct known *function = call->function;
    uint32_t tag = EVALSNOOP_KIND_RETURNED | call->recursion | octave_of(slice);
    uint32_t offset = *hint_for(function->returned, tag, call->caller_id);
    struct evalsnoop_record *record = record_in(&share->batch, offset);
    if (EVALSNOOP_UNLIKELY(!has_key(record, tag, function->id, call->caller_id))) {
        evalsnoop_record_return(share, call, slice);
        return;
    }
    add_time(record, slice);
    record->sum[1] += minus(slice, call->children);
    function->latest = offset;
}

/* For a call that has had only this one slice. It must not fail for want of a record: the general
 * way would read the clock again, and so add the record of a longer time than the next call's. */
EVALSNOOP_INLINE bool quick_return(struct share *share, const void *frame, bool is_timed)
{
    struct call *call = share->top;
    uint64_t slice = 0;
    if (EVALSNOOP_UNLIKELY(call->node.key != frame || call->is_filed) ||
        (is_timed && !time_slice(share, call, &slice)))
        return false;
    pop_slice(share, call, slice);
    call->node.next = share->calls.spare;
    share->calls.spare = &call->node;
    if (is_timed)
        record_quick_return(share, call, slice);
    else
        record_in(&share->batch, call->record)->count++;
    return true;
}

EVALSNOOP_INLINE bool quick_yield(struct share *share, const void *frame, bool is_timed)
{
    struct call *call = share->top;
    uint64_t slice = 0;
    if (EVALSNOOP_UNLIKELY(call->node.key != frame || !call->is_quick) ||
        (is_timed && !time_slice(share, call, &slice)))
        return false;
    if (!call->is_filed)
        file_call(share, call);
    call->earlier_slices += slice;
    pop_slice(share, call, slice);
    return true;
}

EVALSNOOP_INLINE bool quick_resume(struct share *share, const void *frame, const void *caller,
                                   bool is_timed)
{
    struct call *call = (struct call *)table_find(&share->calls, frame);
    if (EVALSNOOP_UNLIKELY(share->top->node.key != caller || !call || call->running ||
                           call->is_quick || call->inherited))
        return false;
    struct known *function = call->function;
    call->outers = function->running ? outers_of(function, share->base->root) : (struct outers){0};
    join_outers(function, call);
    call->resumes++;
    push_slice(share, call, is_timed);
    return true;
}

/* Sets evalsnoop_thread.quick. Call it after update_watch(). The clock that stands in for a tick
 * counter that is not steady takes a call of a function. */
static inline void update_quickness(const struct evalsnoop_lane *lane)
{
    struct share *share = lane->timing;
    bool suits = share && !share->next_timing && !wants_more(share) &&
                 (share->tick_scale || !share->is_timed) && !evalsnoop_thread.is_watched;
    evalsnoop_thread.quick = suits ? share : NULL;
}
