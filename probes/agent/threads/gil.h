/* Seeing threads take and drop a GIL. CPython signals one condition variable of the GIL's as it
 * takes it and another as it drops it, both while it holds the GIL's mutex. The agent redirects the
 * interpreter's calls of pthread_cond_signal(), and those of pthread_cond_timedwait(), by which a
 * thread waits for its turn. */
#pragma once

#include "agent/threads/threads.h"

#pragma GCC visibility push(hidden)

/* Drops and takes the GIL once, to learn where it is. If that does not look as it should, this
 * fails and has changed nothing. No handler is called before gil_report(). */
bool gil_find(void);
void gil_report(const struct thread_handlers *handlers);
void gil_restore(void);

/* The GIL that the calling thread holds; and that of the main interpreter. */
const void *gil_held(void);
const void *gil_main(void);

#pragma GCC visibility pop
