/* Counting each instruction by itself. A near stub (near.h) deals with one that is as it was when
 * it last ran, quick.c with any that has run before, and sites.c with the rest. */
#pragma once

#include "agent/dispatch/routes.h"
#include "cpython/common/frames.h"
#include "cpython/common/sites.h"

#pragma GCC visibility push(hidden)

/* The instruction that the thread dispatched last. */
extern EVALSNOOP_TLS const uint8_t *sites_latest;

/* These take what a stub is given. Call the second if the first has returned false, or
 * instead of it if sites_may_end_thread(). */
bool sites_count_quickly(unsigned opcode, const uint8_t *const *places);
void sites_count_slowly(unsigned opcode, const uint8_t *const *places);

#pragma GCC visibility pop

/* With no GIL, a thread's copies of the bytecode pass to another when it has ended. It may end
 * after this instruction, if that leaves its outermost frame. */
static inline bool sites_may_end_thread(unsigned opcode)
{
    return layout.code_copies && opcode_roles[opcode] & ROLE_KEEPS_BOOKS &&
           !frame_below(frame_of_thread(cpython.current_thread()));
}

/* Before 3.11, a frame's position stays at the first EXTENDED_ARG of an instruction. */
static inline const uint8_t *sites_old_site(const void *frame)
{
    enum {
        MOST_PREFIXES = 3
    };
    const uint8_t *site = bytecode_of(code_in(frame)) + offset_in(frame);
    for (const uint8_t *at = site;
         opcode_roles[*at] & ROLE_EXTENDS && at < site + (size_t)MOST_PREFIXES * UNIT_BYTES;
         at += UNIT_BYTES)
        if (at == sites_latest)
            return at + UNIT_BYTES;
    return site;
}

/* Describes the dispatch, and returns its site. Before 3.11, code objects can share their bytecode,
 * so an instruction is counted at its offset from the code instead. */
static inline const uint8_t *sites_describe(unsigned opcode, const uint8_t *const *places,
                                            struct evalsnoop_dispatched *dispatched)
{
    if (layout.minor >= 11) {
        const uint8_t *site = routes_site(places);
        bool is_repeat = opcode_roles[opcode] & ROLE_REPEATS && site == sites_latest;
        *dispatched = sites_dispatched(site, opcode, is_repeat);
        return site;
    }
    const void *frame = frame_of_thread(cpython.current_thread()), *code = code_in(frame);
    const uint8_t *site = sites_old_site(frame);
    *dispatched = sites_dispatched((const char *)code + (site - bytecode_of(code)), opcode, false);
    dispatched->within = code;
    return site;
}
