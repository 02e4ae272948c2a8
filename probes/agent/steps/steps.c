#include "agent/steps/steps.h"

#include "agent/adapter.h"
#include "agent/dispatch/routes.h"
#include "cpython/common/c_calls.h"
#include "cpython/common/line_table.h"
#include "runtime/base/system.h"
#include "runtime/features/lines.h"

EVALSNOOP_TLS struct steps_thread steps_thread;

/* The opcode for the per-event probe, which must count as the counting stubs do. */
static unsigned counted_opcode(unsigned opcode, const uint8_t *site)
{
    uint32_t roles = opcode_roles[opcode];
    if (roles & ROLE_WRAPS || (roles & ROLE_CHOOSES && *site == opcode))
        return EVALSNOOP_NO_OPCODE;
    return routes_stand_in(opcode);
}

static bool is_repeat(unsigned opcode, const void *frame, const uint8_t *site)
{
    if (opcode_roles[opcode] & ROLE_WRAPS)
        return false;
    const uint8_t *latest = steps_thread.latest_site;
    steps_thread.latest_site = site;
    return opcode_roles[opcode] & ROLE_REPEATS && site == latest && position_in(frame) == site;
}

/* Later versions pass so many arguments in a tuple. */
static unsigned argument_at(const uint8_t *site)
{
    unsigned argument = site[1];
    for (; layout.minor < 11 && opcode_roles[*site] & ROLE_EXTENDS; site += UNIT_BYTES)
        argument = argument << 8 | site[UNIT_BYTES + 1];
    return argument;
}

static void report_c_call(unsigned opcode, const void *frame, const uint8_t *site,
                          const uint8_t *const *places)
{
    void *const *top = (void *const *)places[routes_habits.stack_place];
    size_t depth = (size_t)(top - values_of(frame));
    if (!depth || depth > FIELD(uint32_t, code_in(frame), layout.code_stack_size))
        adapter_give_up(EVALSNOOP_VERDICT_NO_REGISTER);
    else
        c_calls_report(frame, c_calls_callable(opcode, argument_at(site), top));
}

static bool may_hide_line(unsigned opcode, const void *code, const uint8_t *first,
                          const uint8_t *site)
{
    return opcode_roles[opcode] & ROLE_MAY_STORE &&
           line_at_offset(code, steps_store_after(opcode, site) - first) !=
               line_at_offset(code, site - first);
}

static void step_aside(unsigned opcode, const void *frame, const uint8_t *const *places)
{
    steps_thread.latest_site = NULL;
    evalsnoop_step_aside(opcode);
    if (is_entry_frame(frame) || layout.minor < 11)
        return;
    struct evalsnoop_step step = {.code = code_in(frame),
                                  .first = bytecode_in(frame),
                                  .here = routes_site(places),
                                  .unit = UNIT_BYTES};
    evalsnoop_skip_code(&step, step.first);
}

const void *steps_take(unsigned opcode, const uint8_t *const *places)
{
    adapter_check_mail();
    const void *state = cpython.current_thread(), *frame = frame_of_thread(state);
    steps_thread.state = state;
    if (is_bookkeeping(frame)) {
        step_aside(opcode, frame, places);
        return LOAD(stub_after_stepping[opcode]);
    }
    const uint8_t *first = bytecode_in(frame);
    const uint8_t *site = layout.minor < 11 ? first + offset_in(frame) : routes_site(places);
    const void *code = code_in(frame);
    const uint8_t *previous = layout.minor < 11 ? trail_follow_slowly(opcode, frame, first, site)
                                                : steps_previous(frame, first, site);
    struct evalsnoop_step step = {
        frame, code, first, site, previous, UNIT_BYTES, counted_opcode(opcode, site)};
    if (!is_repeat(opcode, frame, site)) {
        evalsnoop_step_with_key(&step, steps_key(code, first));
        if (routes_features & EVALSNOOP_FEATURE_TRACE_C_CALLS &&
            opcode_roles[opcode] & ROLE_CALLS && !evalsnoop_ignores(code))
            report_c_call(opcode, frame, site, places);
    }
    return LOAD(
        stub_after_stepping[may_hide_line(opcode, code, first, site) ? opcode_families[opcode]
                                                                     : opcode]);
}
