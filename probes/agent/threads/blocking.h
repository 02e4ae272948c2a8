/* Seeing the threads of a free-threaded build begin and block. Each has a lane of its own, which it
 * should leave while it is blocked: only then can others free code in it, or send its counts.
 *
 * CPython calls no library as it attaches or detaches a thread. But it asks for the thread's id as
 * it gives it a state, and it blocks in a few functions of the C library. The agent redirects
 * those. A thread that blocks elsewhere stays in its lane, and reads its mail when it is back. */
#pragma once

#include "agent/threads/threads.h"

#pragma GCC visibility push(hidden)

bool blocking_find(void);
void blocking_report(const struct thread_handlers *handlers);
void blocking_restore(void);

#pragma GCC visibility pop
