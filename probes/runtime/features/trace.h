/* Turning calls and lines into the events of a trace. */
#pragma once

#include "open_calls.h"

#pragma GCC visibility push(hidden)

/* Adds the event of a call that begins, yields, resumes or ends. */
void evalsnoop_trace_call(struct share *share, struct call *call, enum evalsnoop_event_kind kind,
                          uint16_t flags, uint64_t now);

/* Call before an instruction. `line` is the line that starts there, or 0. Returns whether some
 * trace wants to see every instruction of this code. */
bool evalsnoop_trace_step(const void *frame, const void *code, uint32_t line);

#pragma GCC visibility pop
