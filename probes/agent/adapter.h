/* The agent at work, once it has proved itself: the runtime's adapter, and the housekeeping that
 * threads do for it at a bell and at each taking of the GIL. */
#pragma once

#include "python.h"

#pragma GCC visibility push(hidden)

/* Starts the runtime, which may wait briefly for tracers. The caller holds the GIL. */
void adapter_start(void);

/* Notices tracers and sends old counts. */
void adapter_attend(void);

/* Stops counting for good, and tells the tracers why. */
void adapter_give_up(enum evalsnoop_verdict verdict);

#pragma GCC visibility pop
