/* A suspended generator, coroutine or asynchronous generator can end with no instruction run: when
 * it is closed, thrown into or dropped, and has no handler. So the agent stands in for each of
 * CPython's functions that can do that, and looks afterwards whether it has ended. */
#pragma once

#pragma GCC visibility push(hidden)

/* Adds them to those of stand_ins.h. Call it once. */
void generators_watch(void);

#pragma GCC visibility pop
