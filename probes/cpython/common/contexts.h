/* Reading the variables of the contextvars module. */
#pragma once

#include "objects.h"

#pragma GCC visibility push(hidden)

/* Has ContextVar.set() report to the runtime, while labels are wanted. Call it once. */
void contexts_watch(void);

/* For the adapter. The first is NULL in the context that a thread or a greenlet has of itself. */
const void *contexts_current(void);
void contexts_read_label(const char *name, const void *only, struct evalsnoop_label *label);
uint64_t contexts_count_switches(void);

/* Adds a str or an int as it is, and any other object as the name of its type. */
void contexts_show(const struct object *value, struct evalsnoop_label *label);

#pragma GCC visibility pop
