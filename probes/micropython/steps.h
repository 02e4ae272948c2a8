/* What the hooks before each instruction share with the rest of the adapter. */
#pragma once

#include "common.h"

#pragma GCC visibility push(hidden)

/* A copy of MicroPython's own dispatch table. */
extern const void *evalsnoop_handlers[EVALSNOOP_OPCODES];
extern uint32_t evalsnoop_micropython_stepping_since; /* changes whenever stepping is armed */

/* Brings the calling thread's activations up to date, if stepping has been armed since the last
 * call. */
void evalsnoop_micropython_catch_up(void);

#pragma GCC visibility pop
