/* Telling in a few steps whether a new call is recursive.
 *
 * A function counts its running calls, on all stacks. If there are none, that settles it. Otherwise
 * its `innermost` says what was so on one stack when a call of it last began or stopped running. It
 * is that stack's innermost call of the function; or else the stack's root, which means that it has
 * none. That is still true, since it could change only by another such event. If it is of another
 * stack than the new call's, nothing is known, and callers.c has to look at the stack.
 *
 * The calls of one function on one stack are chained through `outers`. Each has a small Bloom
 * filter of the callers of the outer ones, so the chain is followed only if it is likely to have
 * the new call's caller. Calls that began before tracing did take no part in any of this. */
#pragma once

#include "call.h"

enum {
    RECURSION_UNKNOWN = UINT16_MAX,
    LONGEST_OUTER_WALK = 24,
};

static const struct outers unknown_outers = {NULL, UINT32_MAX};

EVALSNOOP_INLINE uint32_t caller_bit(uint64_t caller_id)
{
    return 1U << caller_id % 32;
}

/* The calls of the function that are running on the stack with this root. */
EVALSNOOP_INLINE struct outers outers_of(const struct known *function, const struct call *root)
{
    const struct call *latest = function->innermost;
    if (!latest)
        return unknown_outers;
    if (latest->function == function &&
        (latest->is_quick || (latest->running && latest->root == root && !latest->inherited)))
        return (struct outers){latest, latest->outers.callers | caller_bit(latest->caller_id)};
    return latest == root ? (struct outers){root, 0} : unknown_outers;
}

/* The flags of enum evalsnoop_tag for a new call, or RECURSION_UNKNOWN. */
EVALSNOOP_INLINE uint16_t recursion_among(struct outers outers, uint64_t caller_id)
{
    if (!outers.callers)
        return 0;
    for (int steps = 0; outers.callers & caller_bit(caller_id); steps++) {
        if (!outers.nearest || steps == LONGEST_OUTER_WALK)
            return RECURSION_UNKNOWN;
        if (outers.nearest->caller_id == caller_id)
            return EVALSNOOP_TAG_RECURSIVE | EVALSNOOP_TAG_RECURSIVE_EDGE;
        outers = outers.nearest->outers;
    }
    return EVALSNOOP_TAG_RECURSIVE;
}

/* These two are for each slice, once the call has its `outers`. */

EVALSNOOP_INLINE void join_outers(struct known *function, struct call *call)
{
    function->innermost = call;
    function->running++;
}

EVALSNOOP_INLINE void leave_outers(struct known *function, const struct call *call)
{
    function->innermost = call->outers.nearest;
    function->running--;
}
