/* Keeping the slowest calls of each function, and where their time went. */
#pragma once

#include "call.h"

#pragma GCC visibility push(hidden)

EVALSNOOP_INLINE bool ranks(const struct share *share)
{
    return share->features & EVALSNOOP_FEATURE_SLOWEST;
}

bool evalsnoop_slowest_init(struct share *share);

/* Call these after the slice has ended or begun. `running` is the time of all the call's slices. */
void evalsnoop_slowest_yield(struct call *call, uint64_t now);
void evalsnoop_slowest_resume(struct call *call);
void evalsnoop_slowest_end(struct share *share, struct call *call, uint64_t now, uint64_t running,
                           uint16_t flags);

/* The thread may leave the greenlet in which this is the innermost call; and it is back. */
void evalsnoop_slowest_leave(struct call *call);
void evalsnoop_slowest_back(struct call *call, uint64_t away);

#pragma GCC visibility pop
