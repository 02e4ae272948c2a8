/* Which stubs each opcode goes through on its way to CPython's handler:
 *
 *     table -> gate -> counting or checking stub -> filtering stub -> handler
 *
 * Only the stubs that the armed features need are on the way. An idle agent leaves just the gates,
 * one jump each, on the few opcodes that begin a call or close a loop. A loader rings those. */
#pragma once

#include "opcodes.h"
#include "stubs.h"

#pragma GCC visibility push(hidden)

/* The features that are armed. */
extern uint64_t routes_features;

static inline bool routes_time_calls(void)
{
    return routes_features & EVALSNOOP_FEATURE_CALLS;
}

/* Sends every dispatch to stub_called(), for STUB_OBSERVE; or restores CPython's own entries. */
bool routes_observe(bool is_observing);

/* Puts the gates in, and tells loaders of their bells. */
bool routes_open(struct dispatch_habits habits);

/* These return false if the table cannot be written. The second silences the bells. */
bool routes_arm(uint64_t features);
bool routes_renew(void);

/* Under `calls`, has every instruction reported as a frame event for a while. That is for a frame
 * that is about to end in a callback of the program's, where no opcode marks the moment. */
void routes_watch_all(void);

/* The proof cannot run every opcode, so each is checked on its first dispatch. Returns false if
 * `site` is not that of this one. */
bool routes_verify(unsigned opcode, const uint8_t *site);

/* Where a dispatch goes once routes_verify() has seen it. */
const void *routes_verified(unsigned opcode);

const uint8_t *routes_site(const uint8_t *const *places);

void routes_after_fork(void);

#pragma GCC visibility pop
