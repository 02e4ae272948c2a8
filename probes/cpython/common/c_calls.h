/* The calls of C functions that sys.setprofile reports, seen at the instructions that make them. */
#pragma once

#include "objects.h"

#pragma GCC visibility push(hidden)

/* What an instruction is about to call, or NULL. `stack` points just past the top value. */
const struct object *c_calls_callable(unsigned opcode, unsigned argument, const void *stack);

/* Reports the call, if that is a C function. */
void c_calls_report(const void *frame, const struct object *callable);

#pragma GCC visibility pop
