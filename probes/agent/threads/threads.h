/* Seeing threads start and stop running Python code, which is when they enter and leave their
 * lanes. With a GIL, that is as they take and drop it (gil.h). With none, it is as they begin and
 * around the calls in which they block (blocking.h). */
#pragma once

#include "agent/python.h"

struct thread_handlers {
    /* `state` is that of the thread, which is not yet, or no longer, its current one. With no GIL,
     * all these arguments are NULL. */
    void (*runs)(const void *gil, const void *state);
    void (*stops)(const void *state);
    void (*ends)(void); /* only with no GIL */
};

#pragma GCC visibility push(hidden)

/* With no GIL: finds where a thread's state says which copy of the bytecode is its own. */
bool threads_find_copy_index(void);

/* If this fails, it has changed nothing. No handler is called before threads_report(). */
bool threads_find(void);
void threads_report(const struct thread_handlers *handlers);
void threads_restore(void);

/* The name that the threading module has for the calling thread, whose outermost frame this is. */
struct evalsnoop_text threads_name(const void *outermost);

#pragma GCC visibility pop
