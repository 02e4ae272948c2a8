/* A suspended generator, coroutine or asynchronous generator can end with no instruction run: when
 * it is closed, thrown into or dropped, and has no handler. So the agent stands in for each of
 * CPython's functions that can do that, and looks afterwards whether it has ended. */
#pragma once

#pragma GCC visibility push(hidden)

/* Call it once. The stand-ins do nothing while calls are not timed. */
void generators_watch(void);

#pragma GCC visibility pop
