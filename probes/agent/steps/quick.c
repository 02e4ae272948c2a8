/* The stubs do not save the vector registers for what is in this file. */
#ifndef __clang__
#pragma GCC target("general-regs-only")
#elif defined(__x86_64__)
#pragma clang attribute push(__attribute__((target("no-sse"))), apply_to = function)
#endif

#include "agent/dispatch/routes.h"
#include "agent/steps/sites.h"
#include "agent/steps/steps.h"
#include "runtime/features/lines.h"

static inline const void *step(unsigned opcode, const void *state, const uint8_t *const *places)
{
    const void *frame = frame_of_thread(state), *slow = stub_calling[STUB_STEP][opcode];
    if (EVALSNOOP_UNLIKELY(is_entry_frame(frame)))
        return slow;
    const void *code = code_in(frame);
    const uint8_t *first = bytecode_in(frame);
    const uint8_t *site = layout.minor < 11 ? first + offset_in(frame) : routes_site(places);
    const void *key = steps_key(code, first);
    if (key != evalsnoop_thread.window.code) {
        if (!evalsnoop_lines_return_to(code, key, site, UNIT_BYTES))
            return slow;
        steps_thread.state = state;
    }
    if (EVALSNOOP_UNLIKELY(opcode_roles[opcode] & ROLE_MAY_STORE) &&
        evalsnoop_place_at(steps_store_after(opcode, site), UNIT_BYTES)->starts)
        return slow;
    evalsnoop_count_step(site, steps_previous(frame, first, site), UNIT_BYTES);
    return LOAD(stub_after_stepping[opcode]);
}

bool sites_count_quickly(unsigned opcode, const uint8_t *const *places)
{
    struct evalsnoop_dispatched dispatched;
    const uint8_t *site = sites_describe(opcode, places, &dispatched);
    /* Under a wrapper this runs as it is. Otherwise the variant that it chooses is counted. */
    if (opcode_roles[opcode] & ROLE_CHOOSES && *site == opcode)
        return true;
    if (!evalsnoop_count_site(&dispatched))
        return false;
    sites_latest = site;
    return true;
}

static const void *count_site(unsigned opcode, const uint8_t *const *places)
{
    if (sites_may_end_thread(opcode) || !sites_count_quickly(opcode, places))
        return stub_calling[STUB_SITE][opcode];
    return LOAD(stub_after_site[opcode]);
}

__attribute__((used)) const void *stub_called_quickly(unsigned reason, unsigned opcode,
                                                      const uint8_t *const *places)
{
    if (reason == STUB_QUICK_SITE)
        return count_site(opcode, places);
    const void *state = cpython.current_thread();
    if (reason == STUB_COPY)
        return is_in_foreign_copy(state) ? stub_handlers[opcode] : LOAD(stub_after_copying[opcode]);
    return step(opcode, state, places);
}

#if defined(__clang__) && defined(__x86_64__)
#pragma clang attribute pop
#endif
