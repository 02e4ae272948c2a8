/* The interpreter's opcodes, and what each means to the probes. That follows from their names. */
#pragma once

#include "layout.h"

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

    /* For lines. Only the jumps whose target can start one are marked. */
    ROLE_STARTS_NO_LINE = 1 << 11,
    ROLE_ENDS_LINE = 1 << 12, /* the next line counts as run again, even if it is the same */
    ROLE_JUMPS_AHEAD = 1 << 13,
    ROLE_JUMPS_BACK = 1 << 14,
    ROLE_SKIPS_TARGET = 1 << 15,      /* it goes on after the instruction that it jumps to */
    ROLE_NAMES_HANDLER = 1 << 16,     /* in 3.9, its argument is the distance to one */
    ROLE_EXTENDS = 1 << 17,           /* its argument is the high part of the next one's */
    ROLE_FUSES = 1 << 18,             /* unlike its family, it may do the next instruction too */
    ROLE_MAY_STORE = 1 << 19,         /* likewise, but its family would copy a growing string */
    ROLE_ENDS_LOOP = 1 << 20,         /* it starts no line even as the target of a jump */
    ROLE_RESTORES_POSITION = 1 << 21, /* in 3.10, to where the exception was first raised */
    ROLE_KEEPS_BOOKS = 1 << 22,       /* it is in no code of the program */

    /* For calls of C functions, and exceptions. */
    ROLE_CALLS = 1 << 23,
    ROLE_CALLS_METHOD = 1 << 24,
    ROLE_PASSES_NAMES = 1 << 25,
    ROLE_UNPACKS = 1 << 26,
    ROLE_FUSES_CALL = 1 << 27, /* it may make the call of the next instruction */
    ROLE_ITERATES = 1 << 28,   /* a StopIteration is its way to finish */

    /* For sites. Both are only for families that specialise on what they find as they run. */
    ROLE_CAN_MISS = 1 << 29,
    ROLE_GENERAL = 1 << 30,
};

#pragma GCC visibility push(hidden)

extern struct evalsnoop_opcode opcode_names[EVALSNOOP_OPCODES];
extern uint8_t opcode_families[EVALSNOOP_OPCODES];
extern uint8_t opcode_caches[EVALSNOOP_OPCODES]; /* by family: the units that follow it */
extern uint32_t opcode_roles[EVALSNOOP_OPCODES];

/* Fills those four from the layout. */
void opcodes_learn(void);

#pragma GCC visibility pop
