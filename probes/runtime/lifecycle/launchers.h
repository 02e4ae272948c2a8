/* Whether a new interpreter should wait for the tracers that launched it. */
#pragma once

#include "evalsnoop/evalsnoop.h"

#pragma GCC visibility push(hidden)

/* In the order of how much reason they give to wait. */
enum launcher_wait {
    LAUNCHER_SETTLED, /* it has armed this process, or never will */
    LAUNCHER_READY,   /* it is attached, but its request is in no slot yet */
    /* It is alive, but shows no sign of being at work. */
    LAUNCHER_SILENT,
    LAUNCHER_BUSY, /* it is at work, perhaps on attaching to this binary */
};

/* The highest state of any tracer that launched this process. `replies` is a copy of those in the
 * control block. */
enum launcher_wait evalsnoop_check_launchers(const __u8 *replies);

#pragma GCC visibility pop
