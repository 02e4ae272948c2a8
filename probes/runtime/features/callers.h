/* Finding a new call's parent, and whether the call is recursive. */
#pragma once

#include "open_calls.h"

#pragma GCC visibility push(hidden)

/* The nearest selected call at or below `frame`, for a frame that has no running call itself. Sets
 * `stack` to the one that the thread runs on, or to NULL. */
struct call *evalsnoop_find_parent(struct share *share, const void *frame, struct stack **stack);

/* The recursion flags, of enum evalsnoop_tag, for a new call that runs above `parent`. */
uint16_t evalsnoop_recursion_of(struct share *share, const struct call *call, struct call *parent);

/* Call this when a call that has `in_lineage` set stops running. */
void evalsnoop_leave_lineage(struct share *share, struct call *call);

void evalsnoop_callers_release(struct share *share);

#pragma GCC visibility pop
