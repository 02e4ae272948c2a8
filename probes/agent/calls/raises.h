/* Exceptions, as they are raised in a frame or reach it. No opcode marks that, but CPython tells a
 * debugger. The agent listens in a debugger's place, without the cost of one: from 3.12 as a tool
 * of sys.monitoring that wants this event alone, and before as a trace function that never turns
 * tracing on. The program sees neither, and its own debugger or profiler works as usual. */
#pragma once

#include <stdbool.h>

#pragma GCC visibility push(hidden)

extern bool raises_are_wanted;

/* Call once, where Python code may run. */
void raises_prepare(void);

/* Whether that has found what it needs. */
bool raises_can_be_seen(void);

/* Starts or stops listening, as raises_are_wanted says, for a thread that may run. The program can
 * undo that by setting a hook of its own, so call it often. From 3.12, `state` may be NULL. */
void raises_cover(void *interpreter, const void *state);

/* The same for the calling thread; and also for code that it is about to run. */
void raises_cover_thread(void);
void raises_cover_code(const void *code);

#pragma GCC visibility pop
