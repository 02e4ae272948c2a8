/* Whether a new interpreter should wait for the tracers that launched it. */
#pragma once

#include "evalsnoop/evalsnoop.h"

#pragma GCC visibility push(hidden)

enum launcher_wait {
    LAUNCHER_SETTLED, /* it has armed this process, or never will */
    LAUNCHER_READY,   /* it wants this process, which has no slot of it yet */
    LAUNCHER_SILENT,
    LAUNCHER_BUSY, /* it is at work, perhaps on attaching to this binary */
};

/* The most that any tracer that launched this process gives reason to wait. `replies` is a copy of
 * those in the control block. */
enum launcher_wait evalsnoop_check_launchers(const __u8 *replies);

#pragma GCC visibility pop
