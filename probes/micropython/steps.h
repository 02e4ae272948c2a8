/* What the hooks before each instruction share with the rest of the adapter. */
#pragma once

#include "common.h"

#pragma GCC visibility push(hidden)

extern const void *evalsnoop_handlers[EVALSNOOP_OPCODES]; /* MicroPython's own */
extern uint32_t evalsnoop_micropython_stepping_since;     /* changes whenever stepping is armed */

void evalsnoop_micropython_catch_up(void);

#pragma GCC visibility pop
