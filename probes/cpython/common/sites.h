/* Reporting instructions for EVALSNOOP_FEATURE_SITES. */
#pragma once

#include "evalsnoop/sites.h"
#include "opcodes.h"

/* What a miss of this opcode takes off the word after it. The low bits of that word hold something
 * else. It is 0 in 3.11, where an instruction that misses is dispatched again. */
EVALSNOOP_INLINE uint8_t sites_step_of(unsigned opcode)
{
    if (!(opcode_roles[opcode] & ROLE_CAN_MISS) || layout.minor < 12)
        return 0;
    return layout.minor < 15 ? 16 : 8;
}

EVALSNOOP_INLINE struct evalsnoop_dispatched sites_dispatched(const void *here, unsigned opcode,
                                                              bool is_repeat)
{
    return (struct evalsnoop_dispatched){here,
                                         NULL,
                                         (uint8_t)opcode,
                                         sites_step_of(opcode),
                                         opcode_roles[opcode] & ROLE_CAN_MISS,
                                         is_repeat};
}

#pragma GCC visibility push(hidden)

/* For when evalsnoop_count_site() has failed. `site` is the instruction, in the frame's bytecode,
 * and `features` are those that are armed. */
void sites_count_new(const struct evalsnoop_dispatched *dispatched, const void *frame,
                     const uint8_t *site, uint64_t features);

#pragma GCC visibility pop
