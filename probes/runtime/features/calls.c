/* Timing calls.
 *
 * This keeps no stack. An open call is found by the address of its frame, and its parent by the
 * interpreter's own chain of frames. So threads, generators, greenlets and any depth of recursion
 * need no special care, and a return can never pair with another frame's call.
 *
 * A call runs in slices: one for a function, and one more for each resume of a generator. Each
 * slice is charged to whichever call it ran under, which gives that call's self time. No time is
 * recorded until the call ends.
 *
 * All this is the general way. Most events take the shorter one of quick_calls.h.
 *
 * When a thread switches to another greenlet, only the innermost call that it leaves notes the
 * time. The time away is taken out of that call's slice, and is handed down to the parent when the
 * slice ends.
 *
 * A coroutine's longest slice is recorded when the slice ends, since the call may never do so. To
 * spare the many short ones a record, each function has a floor. It rises with each slice that is
 * recorded, up to HIGHEST_FLOOR_NS, and a flush lowers it again. */
#include "../core/adapter.h"
#include "../core/names.h"
#include "callers.h"
#include "labels.h"
#include "quick_calls.h"
#include "shadow_stack.h"
#include "slowest.h"
#include "trace.h"

/* For work that is kept out of the hooks, so that they need save few registers in the usual cases.
 */
#define APART static __attribute__((noinline))

enum {
    HIGHEST_FLOOR_NS = 50000,
    NEAR_SLICES = 12,
};

APART void record_stretch(struct share *share, struct known *function, uint64_t slice)
{
    if (!(function->flags & EVALSNOOP_EVENT_COROUTINE) || !counts(share) || !share->is_timed)
        return;
    record_time(share, NULL, EVALSNOOP_KIND_STRETCH, function->id, 0, slice);
    function->stretch_floor = slice < HIGHEST_FLOOR_NS ? (uint16_t)(slice + 1) : HIGHEST_FLOOR_NS;
    share->has_raised_floors = true;
}

APART uint64_t without_time_away(const struct share *share, struct call *call, uint64_t slice)
{
    if (call->left_at)
        evalsnoop_come_back(share, call);
    if (call->parent)
        call->parent->away += call->away;
    return minus(slice, call->away);
}

/* Ends the call's slice, if it is running. Returns the running time of all its slices. */
EVALSNOOP_INLINE uint64_t end_slice(struct share *share, struct call *call, uint64_t now)
{
    if (EVALSNOOP_UNLIKELY(!call->running))
        return call->earlier_slices;
    uint64_t slice = minus(now, call->slice_began);
    if (EVALSNOOP_UNLIKELY(call->left_at | call->away))
        slice = without_time_away(share, call, slice);
    if (call->parent)
        call->parent->children += slice;
    if (call->stack && call->stack->top == call)
        call->stack->top = call->parent;
    if (EVALSNOOP_UNLIKELY(call->in_lineage))
        evalsnoop_leave_lineage(share, call);
    if (!call->inherited)
        leave_outers(call->function, call);
    call->running = false;
    rest_on(share, call->parent);
    if (EVALSNOOP_UNLIKELY(slice >= call->function->stretch_floor))
        record_stretch(share, call->function, slice);
    return call->earlier_slices + slice;
}

EVALSNOOP_INLINE struct call *find_parent(struct share *share, const void *caller,
                                          struct stack **stack)
{
    struct call *parent = (struct call *)table_find(&share->calls, caller);
    if (EVALSNOOP_UNLIKELY(!parent || !parent->running)) {
        struct stack *found;
        parent = evalsnoop_find_parent(share, caller, &found);
        *stack = found;
        return parent;
    }
    *stack = parent->stack;
    return parent;
}

static struct evalsnoop_record *untimed_record(struct share *share, const struct call *call)
{
    uint32_t tag = EVALSNOOP_KIND_COUNTED | call->recursion;
    return record_at(share, hint_for(call->function->returned, tag, call->caller_id), tag,
                     call->function->id, call->caller_id);
}

/* Looking at the stack may show that there are no outer calls. */
EVALSNOOP_INLINE void count_entry(struct share *share, struct call *call, struct call *parent,
                                  struct outers *outers)
{
    struct known *function = call->function;
    call->recursion = recursion_among(*outers, call->caller_id);
    if (parent && call->recursion == RECURSION_UNKNOWN &&
        !(call->recursion = evalsnoop_recursion_of(share, call, parent)))
        *outers = (struct outers){parent->root, 0};
    if (share->is_timed)
        record_at(share, &function->entered, EVALSNOOP_KIND_ENTERED, function->id, 0)->count++;
    else
        untimed_record(share, call)->sum[0]++;
}

EVALSNOOP_INLINE void begin_call(struct share *share, const void *frame, struct known *function,
                                 const void *caller)
{
    struct stack *stack;
    struct call *parent = find_parent(share, caller, &stack);
    struct call *call = open_call(share, frame, function, false);
    if (!call)
        return;
    call->caller_id = parent ? parent->function->id : 0;
    struct outers outers = outers_above(function, parent);
    if (counts(share))
        count_entry(share, call, parent, &outers);
    if (wants_more(share))
        evalsnoop_open_details(share, call);
    begin_slice(share, call, parent, stack, outers);
    call->began = call->slice_began;
    if (EVALSNOOP_UNLIKELY(traces(share)))
        evalsnoop_trace_call(share, call, EVALSNOOP_EVENT_CALL, 0, call->slice_began);
}

EVALSNOOP_INLINE void resume_call(struct share *share, const void *frame, struct known *function,
                                  const void *caller)
{
    struct stack *stack;
    struct call *parent = find_parent(share, caller, &stack);
    struct call *call = (struct call *)table_find(&share->calls, frame);
    if (EVALSNOOP_UNLIKELY(!call)) {
        if (!(call = open_call(share, frame, function, true)))
            return;
        evalsnoop_open_details(share, call);
    }
    if (EVALSNOOP_UNLIKELY(call->running))
        end_slice(share, call, call->slice_began);
    call->resumes++;
    begin_slice(share, call, parent, stack, outers_above(function, parent));
    if (!wants_more(share))
        return;
    if (ranks(share))
        evalsnoop_slowest_resume(call);
    if (traces(share))
        evalsnoop_trace_call(share, call, EVALSNOOP_EVENT_RESUME, 0, call->slice_began);
}

static void record_suspensions(struct share *share, const struct call *call, uint64_t running)
{
    struct evalsnoop_record *record = record_for(share, EVALSNOOP_KIND_SUSPENDED | call->recursion,
                                                 call->function->id, call->caller_id);
    record->count += call->resumes;
    record->sum[0] += running;
}

EVALSNOOP_INLINE void record_return(struct share *share, const struct call *call, uint32_t tag,
                                    uint64_t latency, uint64_t running)
{
    struct known *function = call->function;
    struct evalsnoop_record *record =
        record_time(share, function->returned, tag, function->id, call->caller_id, latency);
    record->sum[1] += minus(running, call->children);
    function->latest = offset_of_record(&share->batch, record);
}

void evalsnoop_record_return(struct share *share, const struct call *call, uint64_t slice)
{
    record_return(share, call, EVALSNOOP_KIND_RETURNED | call->recursion, slice, slice);
}

EVALSNOOP_INLINE void end_call(struct share *share, struct node **link, uint64_t now,
                               uint16_t flags)
{
    struct call *call = (struct call *)*link;
    table_unlink(&share->calls, link);
    uint64_t running = end_slice(share, call, now);
    if (wants_more(share)) {
        if (ranks(share) && !call->inherited)
            evalsnoop_slowest_end(share, call, now, running, flags);
        if (traces(share))
            evalsnoop_trace_call(share, call, EVALSNOOP_EVENT_RETURN, flags, now);
        if (!counts(share))
            return;
    }
    if (EVALSNOOP_UNLIKELY(call->inherited)) {
        record_for(share, EVALSNOOP_KIND_INHERITED, call->function->id, 0)->count++;
        return;
    }
    if (!share->is_timed) {
        struct evalsnoop_record *record = untimed_record(share, call);
        record->sum[1] += call->resumes;
        record->count++;
        return;
    }
    uint64_t latency = running;
    uint32_t tag = EVALSNOOP_KIND_RETURNED | call->recursion;
    if (EVALSNOOP_UNLIKELY(call->resumes | call->earlier_slices | call->away)) {
        latency += minus(minus(now, call->began), running);
        record_suspensions(share, call, running);
        tag |= EVALSNOOP_TAG_SUSPENDED;
    }
    record_return(share, call, tag, latency, running);
}

/* If no tracer selects the code, it goes into the cache that evalsnoop_ignores() reads, so that the
 * adapter can skip its hooks from now on. */
EVALSNOOP_INLINE void start_running(const void *frame, const void *code, const void *caller,
                                    bool is_resume)
{
    bool unwanted = evalsnoop_thread.lane != NULL;
    FOR_EACH_TIMING (share) {
        struct known *function = know(share, code, true);
        if (function && !function->selected)
            continue;
        unwanted = false;
        file_calls(share);
        if (function && is_resume)
            resume_call(share, frame, function, caller);
        else if (function)
            begin_call(share, frame, function, caller);
    }
    if (unwanted && !is_watched()) {
        struct evalsnoop_counters *counters = evalsnoop_thread.counters;
        counters->ignored[evalsnoop_cache_index(code, EVALSNOOP_IGNORED_CACHE_SIZE)] = code;
        counters->ignores_any = true;
    }
}

APART void time_call(const void *frame, const void *code, const void *caller)
{
    start_running(frame, code, caller, false);
}

APART void time_resume(const void *frame, const void *code, const void *caller)
{
    start_running(frame, code, caller, true);
}

APART void time_yield(const void *frame)
{
    if (is_watched())
        evalsnoop_watch_stop(frame, NULL, FRAME_YIELDED);
    FOR_EACH_TIMING (share) {
        file_calls(share);
        struct call *call = (struct call *)table_find(&share->calls, frame);
        if (EVALSNOOP_UNLIKELY(traces(share)) && !call)
            call = evalsnoop_running_call(share, frame);
        if (!call)
            continue;
        uint64_t now = now_ns(share);
        call->earlier_slices = end_slice(share, call, now);
        if (!wants_more(share))
            continue;
        if (ranks(share))
            evalsnoop_slowest_yield(call, now);
        evalsnoop_settle_label(share, call);
        if (traces(share))
            evalsnoop_trace_call(share, call, EVALSNOOP_EVENT_YIELD, 0, now);
    }
}

/* For a frame that ends and has no open call, because it began before tracing did. */
static void end_unseen_call(struct share *share, const void *frame, uint16_t flags)
{
    if (evalsnoop_running_call(share, frame))
        end_call(share, table_link(&share->calls, frame), now_ns(share), flags);
}

/* Whether the frame's call is known to be in no quick slice, from a look at the innermost few. */
static bool is_far_from_quick(const struct share *share, const void *frame)
{
    const struct call *call = share->top;
    for (int seen = 0; call != share->base && call->node.key != frame && seen < NEAR_SLICES; seen++)
        call = call->parent;
    return call == share->base;
}

/* A generator that ends, or is freed, need not disturb the quick slices below it. So its last slice
 * is ended as by a yield. Returns false if the event has to go the general way. */
static bool end_aside(struct share *share, const void *frame, bool is_running)
{
    const struct call *top = share->top;
    uint64_t before = top->earlier_slices;
    if (is_running && top->is_filed && quick_yield(share, frame, share->is_timed)) {
        end_call(share, table_link(&share->calls, frame),
                 in_ns(share, top->slice_began) + top->earlier_slices - before, 0);
        return true;
    }
    return !is_running && !table_find(&share->calls, frame) && is_far_from_quick(share, frame);
}

EVALSNOOP_INLINE void time_end(const void *frame, const void *code, uint16_t flags)
{
    FOR_EACH_TIMING (share) {
        if (share->top != share->base && end_aside(share, frame, code != NULL))
            continue;
        file_calls(share);
        struct node **link = table_link(&share->calls, frame);
        if (*link)
            end_call(share, link, now_ns(share), flags);
        else if (code)
            end_unseen_call(share, frame, flags);
    }
}

APART void time_return(const void *frame, const void *code)
{
    time_end(frame, code, 0);
}

APART void time_unwind(const void *frame, const void *code)
{
    time_end(frame, code, EVALSNOOP_EVENT_RAISED);
}

/* The hooks */

APART void watch_start(const void *frame, const void *code, const void *caller, bool is_resume)
{
    evalsnoop_watch_start(frame, code, caller, is_resume ? FRAME_RESUMED : FRAME_CALLED);
    (is_resume ? time_resume : time_call)(frame, code, caller);
}

APART void watch_end(const void *frame, const void *code, bool raised)
{
    evalsnoop_watch_stop(frame, code, FRAME_ENDED);
    (raised ? time_unwind : time_return)(frame, code);
}

EVALSNOOP_INLINE void start(const void *frame, const void *code, const void *caller, bool is_resume)
{
    if (!is_watched())
        (is_resume ? time_resume : time_call)(frame, code, caller);
    else if (!quick_push(frame, code, caller))
        watch_start(frame, code, caller, is_resume);
}

APART void call_quickly(const void *frame, const void *code, const void *caller,
                        struct share *share)
{
    if (!QUICKLY(quick_call, share, frame, code, caller))
        time_call(frame, code, caller);
}

void evalsnoop_call(const void *frame, const void *code, const void *caller)
{
    if (evalsnoop_thread.quick)
        call_quickly(frame, code, caller, evalsnoop_thread.quick);
    else
        start(frame, code, caller, false);
}

void evalsnoop_resume(const void *frame, const void *code, const void *caller)
{
    struct share *share = evalsnoop_thread.quick;
    if (!share || !QUICKLY(quick_resume, share, frame, caller))
        start(frame, code, caller, true);
}

void evalsnoop_yield(const void *frame)
{
    struct share *share = evalsnoop_thread.quick;
    if (!share || !QUICKLY(quick_yield, share, frame))
        time_yield(frame);
}

EVALSNOOP_INLINE void stop_running(const void *frame, const void *code, bool raised)
{
    if (!is_watched())
        (raised ? time_unwind : time_return)(frame, code);
    else if (!quick_pop(frame))
        watch_end(frame, code, raised);
}

APART void return_quickly(const void *frame, const void *code, struct share *share)
{
    if (!QUICKLY(quick_return, share, frame))
        time_return(frame, code);
}

void evalsnoop_return(const void *frame, const void *code)
{
    if (evalsnoop_thread.quick)
        return_quickly(frame, code, evalsnoop_thread.quick);
    else
        stop_running(frame, code, false);
}

void evalsnoop_unwind(const void *frame, const void *code)
{
    if (evalsnoop_thread.quick) /* its tracer cannot tell the two apart */
        return_quickly(frame, code, evalsnoop_thread.quick);
    else
        stop_running(frame, code, true);
}

void evalsnoop_switch(void)
{
    const void *frame = evalsnoop_thread.lane ? evalsnoop_adapter->current_frame() : NULL;
    FOR_EACH_TIMING (share) {
        file_calls(share);
        struct stack *stack;
        struct call *call = frame && counts(share) ? find_parent(share, frame, &stack) : NULL;
        if (call && call->left_at)
            evalsnoop_come_back(share, call);
        if (call && ranks(share))
            evalsnoop_slowest_leave(call);
        uint64_t now = evalsnoop_thread.switched_at[slot_of(share)] = now_ns(share);
        if (call)
            call->left_at = now;
        rest_on(share, NULL);
    }
    evalsnoop_thread.delays_at_switch = evalsnoop_thread.delays;
}

void evalsnoop_drop_frame(const void *frame)
{
    stop_running(frame, NULL, false);
}
