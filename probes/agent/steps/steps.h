/* Steps: the hook before each instruction, for lines, calls of C functions and the per-event
 * probes.
 *
 * There are three ways through it, each of which passes on what it cannot do. A near stub (near.h)
 * deals with a thread that stays in the same code. quick.c deals with code that the thread has run
 * lately too. steps.c does the rest, through evalsnoop_step().
 *
 * The runtime's `line_code` holds the address of the code's first instruction here, and not that of
 * the code. So a stub can tell from its site alone that it is still in the same code. */
#pragma once

#include "cpython/common/frames.h"
#include "cpython/common/opcodes.h"

struct steps_thread {
    /* These two hold for as long as `line_code` does. */
    size_t code_bytes;
    const void *state;
    const uint8_t *latest_site; /* of steps_take() */
};

/* Before 3.11 a frame's position is already that of the instruction that is being dispatched. So
 * the previous one is kept in the frame's padding, with a stamp that tells it from what lay there.
 */
struct __attribute__((packed)) steps_trail {
    uint16_t stamp;
    uint32_t offset;
};

#pragma GCC visibility push(hidden)

extern EVALSNOOP_TLS struct steps_thread steps_thread;
extern uint16_t steps_stamp;

void steps_arm(bool is_armed);

/* Returns where the dispatch goes on. */
const void *steps_take(unsigned opcode, const uint8_t *const *places);

#pragma GCC visibility pop

static inline void steps_enter(const void *state, const void *code, const uint8_t *first)
{
    evalsnoop_thread.line_code = first;
    steps_thread.code_bytes = bytecode_size(code);
    steps_thread.state = state;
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
    enum {
        EXTENDED_ARG = 144, /* the instruction that it extends is dispatched at its position */
    };
    if (layout.minor >= 11)
        return layout.minor == 11 && position_in(frame) > here ? first : position_in(frame);
    struct steps_trail *trail = &FIELD(struct steps_trail, frame, layout.frame_padding);
    const uint8_t *previous = trail->stamp == steps_stamp ? first + trail->offset : NULL;
    *trail = (struct steps_trail){steps_stamp, (uint32_t)(here - first)};
    if (previous == here && *here == EXTENDED_ARG)
        return here;
    if (here == first || previous > here)
        return first + bytecode_size(code_in(frame));
    return previous && layout.minor == 10 ? previous : here - UNIT_BYTES;
}
