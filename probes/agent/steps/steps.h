/* Steps: the hook before each instruction, for lines, calls of C functions and the per-event
 * probes.
 *
 * There are three ways through it, each of which passes on what it cannot do. A near stub (near.h)
 * deals with code whose window the thread or its cache has. quick.c deals with any code that has
 * run since the last flush. steps.c does the rest, through evalsnoop_step().
 *
 * From 3.11, a window's `code` holds the address of the code's first instruction here, and not that
 * of the code. So a stub can tell from its site alone whether a window is the right one. */
#pragma once

#include "agent/steps/trail.h"
#include "cpython/common/opcodes.h"

struct steps_thread {
    const void *state;          /* this holds for as long as the thread's window is open */
    const uint8_t *latest_site; /* of steps_take() */
};

#pragma GCC visibility push(hidden)

extern EVALSNOOP_TLS struct steps_thread steps_thread;

/* Returns where the dispatch goes on. */
const void *steps_take(unsigned opcode, const uint8_t *const *places);

#pragma GCC visibility pop

/* What a window has as its `code`. Before 3.11, several functions can share their bytecode. */
static inline const void *steps_key(const void *code, const uint8_t *first)
{
    return layout.minor < 11 ? code : first;
}

/* For an opcode with ROLE_MAY_STORE: the instruction that it may do too, unseen by any stub. */
static inline const uint8_t *steps_store_after(unsigned opcode, const uint8_t *site)
{
    return site + (size_t)UNIT_BYTES * (1 + opcode_caches[opcode_families[opcode]]);
}

/* The instruction before `here`, as the places of places.h want it. Before 3.11, call it once for
 * each dispatch. */
static inline const uint8_t *steps_previous(const void *frame, const uint8_t *first,
                                            const uint8_t *here)
{
    if (layout.minor < 11)
        return trail_follow(frame, first, here);
    return layout.minor == 11 && position_in(frame) > here ? first : position_in(frame);
}
