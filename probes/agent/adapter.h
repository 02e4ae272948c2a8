/* The agent at work, once it has proved itself: the runtime's adapter, and the housekeeping that
 * threads do for it at a bell and at each taking of the GIL. */
#pragma once

#include "agent/python.h"

#pragma GCC visibility push(hidden)

/* Starts the runtime, which may wait briefly for tracers. The caller holds the GIL. */
void adapter_start(void);

/* Notices tracers and sends old counts. */
void adapter_attend(void);

/* The part of that which any hook may do. */
void adapter_housekeep(void);

/* With no GIL, call this before reporting an event that names code or a type. */
static inline void adapter_check_mail(void)
{
    if (EVALSNOOP_UNLIKELY(evalsnoop_any_or(0, &evalsnoop_thread.mail)))
        adapter_housekeep();
}

/* Stops counting for good, and tells the tracers why. */
void adapter_give_up(enum evalsnoop_verdict verdict);

#pragma GCC visibility pop
