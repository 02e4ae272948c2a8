/* Which asyncio task, or which greenlet, the calling thread runs. */
#pragma once

#include "layout.h"

#pragma GCC visibility push(hidden)

/* For the adapter's current_task(). */
const void *tasks_current(const void *entering, struct evalsnoop_label *name, bool *may_change);

#pragma GCC visibility pop
