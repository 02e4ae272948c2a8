/* Turning calls and lines into the events of a trace. */
#pragma once

#include "open_calls.h"

#pragma GCC visibility push(hidden)

/* Adds the event of a call that begins, yields, resumes or ends. */
void evalsnoop_trace_call(struct share *share, struct call *call, enum evalsnoop_event_kind kind,
                          uint16_t flags, uint64_t now);

/* `line` is the one that starts here, or 0. Returns whether a trace wants this code's steps. */
bool evalsnoop_trace_step(const void *frame, const void *code, uint32_t line);

#pragma GCC visibility pop
