/* Which stubs each opcode goes through on its way to CPython's handler:
 *
 *     table -> gate -> stepping stub -> site stub -> counting or checking stub -> filtering stub
 *           -> handler
 *
 * With no GIL, a RESUME that only moves its frame to another copy of the bytecode goes straight
 * from its gate to its handler.
 *
 * Only the stubs that the armed features need are on the way. An idle agent leaves just the gates,
 * one jump each, on the few opcodes that begin a call or close a loop. A loader rings those. */
#pragma once

#include "agent/dispatch/stubs.h"
#include "cpython/common/opcodes.h"

#pragma GCC visibility push(hidden)

/* Among the features, this asks only that threads come to the bell now and then. */
#define ROUTES_PACING (1ULL << 63)

/* The features that are armed. */
extern uint64_t routes_features;
extern struct dispatch_habits routes_habits;

static inline bool routes_step(void)
{
    return routes_features & EVALSNOOP_STEPPING_FEATURES;
}

/* The opcode that runs in place of this one. While each instruction must be seen, that of a
 * specialised opcode that would do two is its family, as under sys.settrace. */
static inline unsigned routes_stand_in(unsigned opcode)
{
    uint32_t hiding = (routes_step() ? ROLE_FUSES : 0) |
                      (routes_features & EVALSNOOP_FEATURE_TRACE_C_CALLS ? ROLE_FUSES_CALL : 0);
    return opcode_roles[opcode] & hiding ? opcode_families[opcode] : opcode;
}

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

static inline const uint8_t *routes_site(const uint8_t *const *places)
{
    return places[routes_habits.site_place];
}

void routes_after_fork(void);

#pragma GCC visibility pop
