/* The hooks for threads, and for frames that begin and end. vm_hooks.h says how frames are linked
 * through activations. */
#include "frames.h"

#include "heap.h"
#include "steps.h"

EVALSNOOP_TLS struct evalsnoop_micropython_thread evalsnoop_micropython_thread;

static const void *frame_at(const struct evalsnoop_activation *activation)
{
    THREAD.cursor = activation;
    return activation ? activation->frame : NULL;
}

const void *evalsnoop_micropython_current_frame(void)
{
    return frame_at(THREAD.top);
}

/* A frame has no pointer to its activation, so that must be searched for. But a walk of the stack
 * asks for the caller of the frame that it was given last, and frame_at() has remembered that
 * one. */
const void *evalsnoop_micropython_caller_of(const void *frame)
{
    const struct evalsnoop_activation *at = THREAD.cursor;
    if (!at || at->frame != frame)
        for (at = THREAD.top; at && at->frame != frame;)
            at = at->caller;
    return frame_at(at ? at->caller : NULL);
}

const mp_obj_fun_bc_t *evalsnoop_micropython_running(const void *code)
{
    for (const struct evalsnoop_activation *at = THREAD.top; at; at = at->caller)
        if (code_of(at->frame) == code)
            return at->frame->fun_bc;
    return NULL;
}

/* The thread may be outside its lane, and must then enter again: Ctrl-C can take it from a blocking
 * call straight to an exception handler in machine code, which has no hook. */
static void housekeep(void)
{
    if (evalsnoop_thread.lane)
        evalsnoop_housekeep();
    else
        evalsnoop_enter(NULL);
    evalsnoop_micropython_catch_up();
}

void evalsnoop_micropython_housekeep(void)
{
    begin_hook();
    housekeep();
    end_hook();
}

void evalsnoop_micropython_enter(void)
{
    begin_hook();
    if (!THREAD.nlr_top)
        THREAD.nlr_top = &MP_STATE_THREAD(nlr_top);
    evalsnoop_enter(NULL);
    evalsnoop_micropython_catch_up();
    end_hook();
}

void evalsnoop_micropython_leave(void)
{
    begin_hook();
    evalsnoop_leave();
    end_hook();
}

/* Ctrl-C raises its exception straight from the signal handler. That must not cut the runtime
 * short, or jump past a VM that is linked but would not catch it. */
bool evalsnoop_micropython_may_raise(void)
{
    return !THREAD.is_busy && (!THREAD.top || (uintptr_t)*THREAD.nlr_top <= (uintptr_t)THREAD.top);
}

/* Does the housekeeping with the new frame hidden, because the runtime must not find a frame on the
 * stack before it has been told of its call. */
static __attribute__((noinline)) void housekeep_below(struct evalsnoop_activation *top)
{
    THREAD.top = top->caller;
    housekeep();
    THREAD.top = top;
}

void evalsnoop_micropython_frame_begins(void)
{
    struct evalsnoop_activation *top = THREAD.top;
    begin_hook();
    if (EVALSNOOP_UNLIKELY(--evalsnoop_thread.budget < 0 ||
                           EVALSNOOP_OR_NEWS(!evalsnoop_thread.lane)))
        housekeep_below(top);
    const mp_code_state_t *frame = top->frame;
    const void *code = top->previous = code_of(frame);
    if (EVALSNOOP_IS_ARMED(EVALSNOOP_FEATURE_CALLS) && !evalsnoop_ignores(code)) {
        if (frame->sp < frame->state) {
            evalsnoop_call(frame, code, frame_at(top->caller));
        } else {
            evalsnoop_micropython_watch_frame(frame);
            evalsnoop_resume(frame, code, frame_at(top->caller));
        }
    }
    end_hook();
}

void evalsnoop_micropython_frame_ends(mp_vm_return_kind_t kind)
{
    const mp_code_state_t *frame = THREAD.top->frame;
    const void *code = code_of(frame);
    if (evalsnoop_ignores(code))
        return;
    begin_hook();
    if (kind == MP_VM_RETURN_YIELD) {
        evalsnoop_micropython_watch_frame(frame);
        evalsnoop_yield(frame);
    } else {
        (kind == MP_VM_RETURN_NORMAL ? evalsnoop_return : evalsnoop_unwind)(frame, code);
        evalsnoop_micropython_unwatch_frame(frame);
    }
    end_hook();
}

/* The end of a `finally` block only passes on an exception that this frame has reported already. */
void evalsnoop_micropython_raised(void)
{
    const mp_code_state_t *frame = THREAD.top->frame;
    if (*frame->ip == MP_BC_END_FINALLY)
        return;
    begin_hook();
    evalsnoop_check_mail();
    evalsnoop_raise(frame, code_of(frame), ((mp_obj_base_t *)THREAD.top->buffer.ret_val)->type);
    end_hook();
}

/* A KeyboardInterrupt can come from a blocking call, while the thread is outside its lane. */
void evalsnoop_micropython_caught(void)
{
    if (EVALSNOOP_UNLIKELY(!evalsnoop_thread.lane))
        evalsnoop_micropython_enter();
}
