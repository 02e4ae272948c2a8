/* The usual frame events, from 3.11: a call or a resume from the innermost listed frame, and a
 * plain return or yield from it. These join the list of running.h to the runtime's quick slices.
 * Each does all or, if it returns false, nothing. */
#pragma once

#include "agent/calls/running.h"
#include "runtime/features/quick_calls.h"

enum {
    RESUME_PLACE_MASK = 3, /* these bits of its argument are 0 at the start of a function */
    /* From 3.15, a generator expression has a RESUME with this argument before it is even made. */
    RESUME_BEFORE_START = 4,
};

/* `state` is running_thread's. A switch of greenlets need not be looked for: a frame that is listed
 * for one stack cannot be in the chain of another. */
EVALSNOOP_INLINE bool quick_enter(struct share *share, const void *state, const uint8_t *site,
                                  bool is_timed)
{
    struct running *stack = &running_thread.stack;
    if (EVALSNOOP_UNLIKELY(!stack->count || stack->count == stack->capacity))
        return false;
    struct running_frame *top = &stack->frames[stack->count - 1];
    const void *frame = frame_of_thread(state), *caller = frame_below(frame);
    for (; EVALSNOOP_UNLIKELY(caller != top->frame); caller = frame_below(caller))
        if (!caller || !is_bookkeeping(caller))
            return false;
    const void *code = code_in(frame);
    if (EVALSNOOP_UNLIKELY(top->code != code_in(caller) || is_outdated(code, state)))
        return false;
    top[1] = (struct running_frame){frame, code};
    if (site[1] & RESUME_PLACE_MASK
            ? layout.is_free_threaded || !quick_resume(share, frame, caller, is_timed)
            : site[1] == RESUME_BEFORE_START || !quick_call(share, frame, code, caller, is_timed))
        return false;
    stack->count++;
    return true;
}

/* The frame that checks what __init__ returns has nothing to report. */
EVALSNOOP_INLINE bool quick_leave(struct share *share, const void *state, bool is_yield,
                                  bool is_timed)
{
    const void *frame = frame_of_thread(state);
    const struct running_frame *top = running_top();
    if (EVALSNOOP_UNLIKELY(!top || top->frame != frame))
        return top && top->frame == frame_below(frame) && is_bookkeeping(frame);
    if (EVALSNOOP_UNLIKELY(top->code != code_in(frame)) ||
        !(is_yield ? quick_yield(share, frame, is_timed) : quick_return(share, frame, is_timed)))
        return false;
    running_thread.stack.count--;
    return true;
}
