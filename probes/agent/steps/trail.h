/* The previous instruction of a frame, before 3.11.
 *
 * In those versions a frame's position is already that of the instruction that is being dispatched.
 * So the agent keeps the one before in the frame's padding, which is its trail. What these
 * functions return is not always that instruction, but one that makes the places of places.h give
 * the line that sys.settrace would. Call one of them once for each dispatch. */
#pragma once

#include "cpython/common/frames.h"

struct __attribute__((packed)) trail {
    uint16_t stamp; /* tells it from what lay there, or was left by an earlier tracer */
    uint32_t offset;
};

#pragma GCC visibility push(hidden)

extern uint16_t trail_stamp;

void trail_arm(bool is_armed);

/* This one knows of exceptions too. A handler is always reached through the `switch`. It returns
 * NULL for a frame's first instruction. */
const uint8_t *trail_follow_slowly(unsigned opcode, const void *frame, const uint8_t *first,
                                   const uint8_t *here);

#pragma GCC visibility pop

static inline struct trail *trail_of(const void *frame)
{
    return &FIELD(struct trail, frame, layout.frame_padding);
}

/* After a throw(), 3.9 reports the handler's line wherever it lies, as after a jump backwards. */
static inline void trail_note_throw(const void *frame)
{
    *trail_of(frame) = (struct trail){trail_stamp, (uint32_t)bytecode_size(code_in(frame))};
}

static inline const uint8_t *trail_follow(const void *frame, const uint8_t *first,
                                          const uint8_t *here)
{
    enum {
        EXTENDED_ARG = 144, /* the instruction that it extends is dispatched at its position */
    };
    struct trail *trail = trail_of(frame);
    const uint8_t *previous = trail->stamp == trail_stamp ? first + trail->offset : NULL;
    *trail = (struct trail){trail_stamp, (uint32_t)(here - first)};
    if (previous && previous == here && *here == EXTENDED_ARG)
        return here;
    if (here == first || previous > here)
        return first + bytecode_size(code_in(frame));
    return previous && layout.minor == 10 ? previous : here - UNIT_BYTES;
}
