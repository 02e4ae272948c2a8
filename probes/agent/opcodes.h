/* The interpreter's opcodes, and what each means to the agent. That follows from their names. */
#pragma once

#include "python.h"

enum role {
    ROLE_ENTERS = 1 << 0,
    ROLE_RETURNS = 1 << 1,
    ROLE_YIELDS = 1 << 2,
    ROLE_HANDLES = 1 << 3,      /* it begins or ends the handler of an exception */
    ROLE_INSTRUMENTED = 1 << 4, /* it calls the program's own sys.monitoring callbacks */
    ROLE_WRAPS = 1 << 5,   /* it goes on to dispatch the real instruction, and is not counted */
    ROLE_TRACES = 1 << 6,  /* the wrapper by which 3.11 calls a sys.settrace function */
    ROLE_REPEATS = 1 << 7, /* it may be dispatched twice, around a specialisation */
    ROLE_CHOOSES = 1 << 8, /* it may only choose a variant of itself, and dispatch that */
    ROLE_GATED = 1 << 9,   /* no program runs for long without one of these */
    ROLE_JIT = 1 << 10,    /* it runs only when the JIT is on */
    FRAME_ROLES = ROLE_ENTERS | ROLE_RETURNS | ROLE_YIELDS,
};

#pragma GCC visibility push(hidden)

extern struct evalsnoop_opcode opcode_names[EVALSNOOP_OPCODES];
extern uint8_t opcode_families[EVALSNOOP_OPCODES];
extern uint16_t opcode_roles[EVALSNOOP_OPCODES];

/* Fills those three from the layout. */
void opcodes_learn(void);

#pragma GCC visibility pop
