/* Shadow stacks: copies of a thread's stack, in a form that a sampler can read. shadow_stack.c says
 * how they work. The usual push and pop are inline here, for the hooks of calls. */
#pragma once

#include "../core/lane.h"
#include "per_event.h"

#pragma GCC visibility push(hidden)

/* A struct evalsnoop_shadow_frame, with pointers for addresses. */
struct entry {
    const void *frame;
    const struct evalsnoop_shadow_code *code;
};

_Static_assert(sizeof(struct entry) == sizeof(struct evalsnoop_shadow_frame), "they are the same");

struct evalsnoop_shadow {
    struct node node; /* keyed by the address of its thread's evalsnoop_thread */
    struct evalsnoop_shadow_view view;
    struct entry *last; /* the last entry that the array has room for */
    struct share *share;
    struct evalsnoop_shadow *next; /* the same thread's shadow stack for another tracer */
    bool is_alone;                 /* nothing else needs to see the thread's calls */
};

#define ENTRY(address) ((struct entry *)(uintptr_t)(address))

/* Gives the calling thread an up-to-date shadow stack for each tracer that samples. */
void evalsnoop_shadows_catch_up(struct evalsnoop_lane *lane);
/* The code is being freed, so its record can be used again. */
void evalsnoop_shadow_forget(struct share *share, struct evalsnoop_shadow_code *record);
void evalsnoop_shadows_release(struct share *share);

/* Sets is_watched for the calling thread. Call it on entering a lane, and in housekeeping. */
static inline void update_watch(struct evalsnoop_lane *lane)
{
    evalsnoop_thread.shadow = NULL;
    if (lane->features & EVALSNOOP_FEATURE_PROFILE)
        evalsnoop_shadows_catch_up(lane);
    evalsnoop_thread.is_watched = evalsnoop_thread.shadow || is_probed();
    evalsnoop_thread.sampled.may_have_frames = true;
}

/* Whether evalsnoop_watch_start() and evalsnoop_watch_stop() must see each frame that starts or
 * stops running. They both keep the shadow stacks and fire the per-event probes, so that a call
 * pays one test for the two. */
EVALSNOOP_INLINE bool is_watched(void)
{
    return EVALSNOOP_UNLIKELY(evalsnoop_thread.is_watched);
}

void evalsnoop_watch_start(const void *frame, const void *code, const void *caller,
                           enum frame_event event);

/* `code` is NULL for a frame that yields or is dropped. */
void evalsnoop_watch_stop(const void *frame, const void *code, enum frame_event event);

/* The next two do all that a hook must in the usual case, in which one sampler is the only watcher.
 * In any other case they do nothing, and return false. */

EVALSNOOP_INLINE bool quick_push(const void *frame, const void *code, const void *caller)
{
    struct evalsnoop_shadow *shadow = evalsnoop_thread.shadow;
    struct entry *top = shadow && shadow->is_alone ? ENTRY(shadow->view.top) : NULL;
    if (!top || top->frame != caller || top == shadow->last)
        return false;
    const struct sampled_known *known =
        (struct sampled_known *)table_find(&shadow->share->known, code);
    if (!known || !known->sampled)
        return false;
    top[1] = (struct entry){frame, known->sampled};
    STORE(shadow->view.top, ADDRESS(top + 1));
    return true;
}

EVALSNOOP_INLINE bool quick_pop(const void *frame)
{
    struct evalsnoop_shadow *shadow = evalsnoop_thread.shadow;
    const struct entry *top = shadow && shadow->is_alone ? ENTRY(shadow->view.top) : NULL;
    if (!top || top->frame != frame || !frame)
        return false;
    STORE(shadow->view.top, ADDRESS(top - 1));
    return true;
}

#pragma GCC visibility pop
