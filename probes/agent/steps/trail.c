#include "agent/steps/trail.h"

#include "cpython/common/line_table.h"
#include "cpython/common/opcodes.h"

enum {
    HANDLING = 257, /* the kind of block that lasts while a handler runs */
};

struct block {
    int kind, handler, depth;
};

uint16_t trail_stamp = 0x5eed;

void trail_arm(bool is_armed)
{
    trail_stamp += !is_armed;
}

static const struct block *top_block(const void *frame)
{
    int count = FIELD(int, frame, layout.frame_block_count);
    return count ? &FIELD(struct block, frame, layout.frame_blocks) + count - 1 : NULL;
}

static bool begins_handler(const void *frame, const uint8_t *first, const uint8_t *here)
{
    if (!top_block(frame) || top_block(frame)->kind != HANDLING)
        return false;
    size_t argument = 0;
    for (const uint8_t *at = first; at < here; at += UNIT_BYTES) {
        argument |= at[1];
        if (opcode_roles[*at] & ROLE_NAMES_HANDLER && at + UNIT_BYTES + argument == here)
            return true;
        argument = opcode_roles[*at] & ROLE_EXTENDS ? argument << 8 : 0;
    }
    return false;
}

/* 3.9 reports the line of a handler even in the middle of a range, unless the exception came from
 * the start of a range or from anywhere in the first. */
static bool forces_line(const void *code, size_t raised_at)
{
    struct line_range range = line_ranges_of(code);
    while (line_range_advance(&range) && range.end <= raised_at)
        continue;
    return range.start && range.start != raised_at;
}

const uint8_t *trail_follow_slowly(unsigned opcode, const void *frame, const uint8_t *first,
                                   const uint8_t *here)
{
    struct trail before = *trail_of(frame);
    const uint8_t *previous = trail_follow(frame, first, here);
    size_t size = bytecode_size(code_in(frame));
    if (opcode_roles[opcode] & ROLE_RESTORES_POSITION && here[1])
        trail_of(frame)->offset = (uint32_t)top_block(frame)->handler * UNIT_BYTES;
    if (previous == here)
        return here;
    if (layout.minor == 9 && before.stamp == trail_stamp && before.offset < size &&
        begins_handler(frame, first, here) && forces_line(code_in(frame), before.offset))
        return first + size;
    return here == first ? NULL : previous;
}
