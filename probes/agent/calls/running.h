/* The frames that the runtime has been told are running, for each stack: a thread's, or a
 * greenlet's.
 *
 * No opcode runs when an exception ends a frame, or when throw() resumes one. So at each event
 * this list is compared with the interpreter's own chain of frames. A listed frame that has left
 * the chain has ended. That is one comparison unless something has happened. The end is seen at the
 * first of: the handler that catches the exception, the freeing of its traceback, a call, a return,
 * and a release of the GIL. */
#pragma once

#include "cpython/common/frames.h"
#include "runtime/features/handover.h"

struct running_frame {
    const void *frame, *code; /* never read through, since the frame may have gone */
    uint32_t raised_at;       /* the line of its latest exception, for the per-event probes */
    bool will_repeat;         /* its RESUME is to instrument its code, and be dispatched again */
    bool is_yielding;         /* if it leaves the chain unseen, it has yielded */
};

struct running {
    struct running_frame *frames; /* outermost first */
    uint32_t count, capacity;
    uint32_t generation; /* the lane's, when the frames that were already running were listed */
    const void *key;     /* stands for the stack */
};

/* The stack that the calling thread is on, for as long as its state and that counter stay. */
struct running_thread {
    struct running stack;
    const void *state;
    uint64_t switches;
    uint32_t generation; /* its lane's, as running_review() last found it */
    const void *dormant; /* a frame that is being closed, until it runs again */
    uint32_t arming;     /* tells the lists of one spell of tracing from those of the next */
};

#pragma GCC visibility push(hidden)

extern EVALSNOOP_TLS struct running_thread running_thread;

void running_arm(bool is_armed);

/* Call when the calling thread's lane has caught up with the tracers. */
void running_review(uint32_t generation);

/* Call when the calling thread has taken the GIL. `state` may be NULL. */
static inline void running_thread_runs(const void *state)
{
    if (running_thread.state != state)
        running_thread.state = NULL;
}

/* The slow path of running_settle(). */
void running_compare(const void *state, const void *frame, bool is_executing);

/* The innermost listed frame of the calling thread, or NULL. */
static inline struct running_frame *running_top(void)
{
    struct running *stack = &running_thread.stack;
    return stack->count ? &stack->frames[stack->count - 1] : NULL;
}

/* Whether this live frame is the innermost of an up-to-date list. */
static inline bool running_ends_with(const void *state, const void *frame)
{
    const struct running_frame *top = running_top();
    return !EVALSNOOP_UNLIKELY(!top || top->frame != frame || top->code != code_in(frame) ||
                               running_thread.state != state ||
                               running_thread.switches !=
                                   FIELD(uint64_t, state, layout.thread_switches));
}

/* Brings the list into line with the chain from `frame` down, which has started or is NULL.
 * `is_executing` says that the frame is dispatching an instruction. */
static inline void running_settle(const void *state, const void *frame, bool is_executing)
{
    if (!running_ends_with(state, frame))
        running_compare(state, frame, is_executing);
}

/* The same, from the thread's current frame, for a hook that is called from C. */
void running_settle_thread(const void *state);

/* Reports a call or a resume, and lists the frame unless no tracer selects its code. The list must
 * have been settled from `caller`. */
void running_enter(const void *frame, const void *caller, bool is_resume);

/* Takes the frame off the list, if it is on it. */
static inline void running_leave(const void *frame)
{
    if (running_top() && running_top()->frame == frame)
        running_thread.stack.count--;
}

/* Reports a yield. With no GIL, the thread that resumes the frame may have another lane. */
static inline void running_yield(const void *frame)
{
    evalsnoop_yield(frame);
    if (EVALSNOOP_UNLIKELY(layout.is_free_threaded))
        evalsnoop_set_down(frame);
}

/* Ends the calling thread's listed calls, if it has no frames any more, and frees the list. */
void running_end_thread(void);

void running_after_fork(void);

#pragma GCC visibility pop
