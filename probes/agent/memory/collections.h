/* Garbage collections, seen through the collector's list of callbacks.
 *
 * The program knows that list as gc.callbacks, and may empty it. So the agent adds nothing to it.
 * It points the collector at a list of its own instead, whose one callback calls the program's. */
#pragma once

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* Call once, where Python objects may be made. */
void collections_prepare(void);

/* Whether that has found the list. */
bool collections_can_be_seen(void);

/* Puts the agent's list in, or takes it out, for a thread that may run in that interpreter. Returns
 * false if that must be tried again later. */
bool collections_cover(const void *interpreter, bool is_wanted);

#pragma GCC visibility pop
