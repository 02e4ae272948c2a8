/* Firing the USDT probes that have one hit for each event. */
#pragma once

#include "evalsnoop/evalsnoop.h"

#pragma GCC visibility push(hidden)

enum frame_event {
    FRAME_CALLED,
    FRAME_RESUMED,
    FRAME_YIELDED,
    FRAME_ENDED,
};

void evalsnoop_fire_frame(enum frame_event event, const void *frame, const void *code);
/* The same, without reading the frame, which may have gone. */
void evalsnoop_fire_frame_at(enum frame_event event, const void *frame, const void *code,
                             uint32_t present_line, bool was_running);
void evalsnoop_fire_exception(const void *frame, const void *code, const void *type);
void evalsnoop_fire_step(const struct evalsnoop_step *step, uint32_t line);
void evalsnoop_fire_alloc(const void *type, size_t bytes);

/* Whether something is attached to the per-event probes of calls and exceptions. */
EVALSNOOP_INLINE bool is_probed(void)
{
    return EVALSNOOP_UNLIKELY(__atomic_load_n(&evalsnoop_control.call_semaphore, __ATOMIC_RELAXED));
}

#pragma GCC visibility pop
