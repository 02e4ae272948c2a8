/* The label of a call: the value of the variable that the tracer has named.
 *
 * A handler often sets that variable after it has begun, and resets it before it ends. So a call's
 * label is the first value that is set while it runs, in the context in which it began. If none is,
 * it is the value that the call was given, which is read as late as is safe: when it first yields,
 * or else when it ends. */
#pragma once

#include "call.h"

#pragma GCC visibility push(hidden)

/* Reads the label, if the tracer wants one and the call has none yet. */
void evalsnoop_settle_label(const struct share *share, struct call *call);

/* The same, and then adds it to the events. */
void evalsnoop_send_label(struct share *share, struct call *call, uint64_t now);

#pragma GCC visibility pop
