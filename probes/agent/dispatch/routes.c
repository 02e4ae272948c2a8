#include "agent/dispatch/routes.h"

#include "agent/dispatch/near.h"
#include "agent/dispatch/stubs.h"
#include "agent/dispatch/switch.h"
#include "agent/dispatch/table.h"
#include "agent/python.h"
#include "cpython/common/frames.h"
#include "runtime/base/system.h"

_Static_assert(offsetof(struct evalsnoop_thread, counters) == THREAD_COUNTERS &&
                   offsetof(struct evalsnoop_thread, previous_opcode) == THREAD_PREVIOUS_OPCODE &&
                   offsetof(struct evalsnoop_thread, previous_site) == THREAD_PREVIOUS_SITE &&
                   offsetof(struct evalsnoop_thread, gates_to_go) == THREAD_GATES_TO_GO &&
                   offsetof(struct evalsnoop_thread, mail) == THREAD_MAIL &&
                   offsetof(struct evalsnoop_counters, pairs) == 0 &&
                   sizeof(struct evalsnoop_pairs) == (size_t)EVALSNOOP_OPCODES * PAIRS_ROW_BYTES,
               "the stubs rely on these");

/* Only the stubs read some of these, which the compiler cannot see. */
__attribute__((used)) const void *stub_handlers[EVALSNOOP_OPCODES],
    *stub_after_counting[EVALSNOOP_OPCODES], *stub_after_stepping[EVALSNOOP_OPCODES],
    *stub_after_copying[EVALSNOOP_OPCODES], *stub_after_site[EVALSNOOP_OPCODES],
    *stub_routes[EVALSNOOP_OPCODES];
__attribute__((used)) size_t stub_stack_offset;
__attribute__((used)) const uint8_t *stub_ignored_sites[IGNORED_SITES];

uint64_t routes_features;
struct dispatch_habits routes_habits;

/* Threads under different GILs can come here at once. */
static uint32_t lock;
static const void *after_verifying[EVALSNOOP_OPCODES];
static const void *laid[EVALSNOOP_OPCODES]; /* what the table holds while no bell rings */
static bool is_verified[EVALSNOOP_OPCODES];
static bool watches_all, has_needed_watching;

bool routes_observe(bool is_observing)
{
    const void *entries[EVALSNOOP_OPCODES];
    for (unsigned opcode = 0; opcode < EVALSNOOP_OPCODES; opcode++)
        entries[opcode] = is_observing && opcode_names[opcode].name
                              ? stub_calling[STUB_OBSERVE][opcode]
                              : stub_handlers[opcode];
    return table_swap(entries) && switch_divert(is_observing);
}

static const void *frame_stub(unsigned opcode)
{
    uint32_t roles = opcode_roles[opcode];
    if (!routes_time_calls())
        return stub_handlers[opcode];
    if (watches_all || roles & (ROLE_HANDLES | ROLE_TRACES))
        return stub_calling[STUB_FRAME][opcode];
    if (!(roles & FRAME_ROLES))
        return stub_handlers[opcode];
    if (near_filtering(opcode))
        return near_filtering(opcode);
    return routes_habits.site_place < REGISTER_COUNT
               ? stub_filtering[routes_habits.site_place][opcode]
               : stub_filtering_stack[opcode];
}

static const void *counting_stub(unsigned opcode)
{
    uint32_t roles = opcode_roles[opcode];
    unsigned place = routes_habits.site_place;
    if (roles & ROLE_JIT && LOAD(evalsnoop_control.verdict) <= EVALSNOOP_VERDICT_PROVED)
        return stub_calling[STUB_JIT][opcode];
    if (!(routes_features & EVALSNOOP_FEATURE_OPCODES) || roles & ROLE_WRAPS)
        return stub_after_counting[opcode];
    if (roles & ROLE_CHOOSES)
        return stub_calling[STUB_CHOOSE][opcode];
    if (near_counting(opcode) && stub_after_counting[opcode] == stub_handlers[opcode])
        return near_counting(opcode);
    if (!(roles & ROLE_REPEATS))
        return stub_counting[opcode];
    return place < REGISTER_COUNT ? stub_checking[place][opcode] : stub_checking_stack[opcode];
}

static const void *site_stub(unsigned opcode)
{
    uint32_t roles = opcode_roles[opcode];
    const void *next = counting_stub(opcode);
    STORE(stub_after_site[opcode], next);
    if (!(routes_features & EVALSNOOP_FEATURE_SITES) || roles & ROLE_WRAPS)
        return next;
    bool needs_more = roles & ROLE_CHOOSES || (roles & ROLE_KEEPS_BOOKS && layout.code_copies);
    const char *near = needs_more ? NULL : near_site(opcode, next, false);
    return near ? near : stub_calling[STUB_QUICK_SITE][opcode];
}

static const void *stepping_stub(unsigned opcode)
{
    uint32_t roles = opcode_roles[opcode];
    if (!routes_step() ||
        (roles & ROLE_KEEPS_BOOKS && !(routes_features & EVALSNOOP_FEATURE_STEPS)))
        return stub_after_stepping[opcode];
    bool needs_more = (roles & ROLE_CALLS && routes_features & EVALSNOOP_FEATURE_TRACE_C_CALLS) ||
                      (roles & ROLE_RESTORES_POSITION);
    return stub_calling[needs_more ? STUB_STEP : STUB_QUICK_STEP][opcode];
}

static bool needs_site(unsigned opcode)
{
    if (routes_step())
        return layout.minor >= 11;
    if (routes_features & EVALSNOOP_FEATURE_SITES) /* those of the books have no code to check */
        return layout.minor >= 11 && !(opcode_roles[opcode] & ROLE_KEEPS_BOOKS);
    return opcode_roles[opcode] &
           ((routes_features & EVALSNOOP_FEATURE_OPCODES ? ROLE_REPEATS | ROLE_CHOOSES : 0) |
            (routes_time_calls() ? FRAME_ROLES | ROLE_TRACES : 0));
}

static const char *gate_of(unsigned opcode)
{
    return near_gate(opcode) ? near_gate(opcode) : stub_gates[opcode];
}

/* Whether threads must come by now and then, though no stub needs to see their loops: to send old
 * counts, to be named, or to read their mail. */
static bool needs_pacing(void)
{
    return routes_features & (layout.is_free_threaded ? ~0ULL
                                                      : EVALSNOOP_FEATURE_ALLOCS |
                                                            EVALSNOOP_FEATURE_GIL | ROUTES_PACING);
}

static unsigned entrance_for(unsigned opcode, const void *route)
{
    if (route == near_filtering(opcode))
        return GATE_FILTERING;
    if (route != stub_handlers[opcode])
        return route == near_counting(opcode) ? GATE_COUNTING : GATE_ARMED;
    if (!needs_pacing())
        return stub_idle_entrance(&routes_habits);
    return near_gate(opcode) ? GATE_PACING : GATE_ARMED;
}

/* Other threads run on meanwhile, so the later links of a route are set first. Returns what belongs
 * in the table. */
static const void *lay_route(unsigned opcode)
{
    uint32_t roles = opcode_roles[opcode];
    if (!opcode_names[opcode].name)
        return stub_handlers[opcode];
    STORE(stub_after_stepping[opcode], site_stub(routes_stand_in(opcode)));
    const void *route = stepping_stub(opcode);
    STORE(stub_after_copying[opcode], route);
    if (layout.code_copies && roles & ROLE_ENTERS && route != stub_handlers[opcode])
        route = stub_calling[STUB_COPY][opcode];
    STORE(after_verifying[opcode], route);
    if (needs_site(opcode) && !is_verified[opcode])
        route = stub_calling[STUB_VERIFY][opcode];
    STORE(stub_routes[opcode], route);
    if (route == stub_calling[STUB_QUICK_STEP][opcode] && !(roles & ROLE_MAY_STORE) &&
        near_stepping(opcode, stub_after_stepping[opcode]))
        return near_stepping(opcode, stub_after_stepping[opcode]);
    if (routes_features & EVALSNOOP_FEATURE_SITES &&
        route == near_site(opcode, stub_after_site[opcode], false))
        return near_site(opcode, stub_after_site[opcode], true);
    return roles & ROLE_GATED ? gate_of(opcode) + entrance_for(opcode, route) : route;
}

/* The caller holds the lock, which this releases. */
static bool lay_routes(void)
{
    for (unsigned opcode = 0; opcode < EVALSNOOP_OPCODES; opcode++)
        STORE(stub_after_counting[opcode], frame_stub(opcode));
    for (unsigned opcode = 0; opcode < EVALSNOOP_OPCODES; opcode++)
        laid[opcode] = lay_route(opcode);
    bool is_laid =
        table_swap(laid) &&
        switch_divert(routes_features & (EVALSNOOP_FEATURE_OPCODES | EVALSNOOP_FEATURE_CALLS |
                                         EVALSNOOP_FEATURE_SITES | EVALSNOOP_STEPPING_FEATURES));
    evalsnoop_unlock(&lock);
    return is_laid;
}

bool routes_open(struct dispatch_habits habits)
{
    static struct evalsnoop_bell bells[EVALSNOOP_OPCODES];
    routes_habits = habits;
    stub_stack_offset = minus(routes_habits.site_place, FIRST_STACK_PLACE) * sizeof(void *);
    near_write_stubs(habits);
    if (!routes_arm(0))
        return false;
    for (unsigned opcode = 0; opcode < EVALSNOOP_OPCODES; opcode++)
        if (opcode_roles[opcode] & ROLE_GATED)
            bells[evalsnoop_control.bell_count++] = (struct evalsnoop_bell){
                ADDRESS(table_entry(opcode)), ADDRESS(gate_of(opcode) + GATE_BELL) & UINT8_MAX};
    evalsnoop_control.bells = ADDRESS(bells);
    return true;
}

bool routes_arm(uint64_t features)
{
    evalsnoop_lock(&lock);
    STORE(routes_features, features);
    return lay_routes();
}

/* Mostly this only reads, so that threads which run at once share no memory that changes. */
bool routes_renew(void)
{
    if (!LOAD(watches_all) && table_equals(laid))
        return true;
    evalsnoop_lock(&lock);
    watches_all = has_needed_watching;
    has_needed_watching = false;
    return lay_routes();
}

void routes_watch_all(void)
{
    has_needed_watching = true;
    if (LOAD(watches_all))
        return;
    evalsnoop_lock(&lock);
    watches_all = true;
    lay_routes();
}

static bool is_site_of(unsigned opcode, const uint8_t *site, const void *frame)
{
    if ((uintptr_t)site - (uintptr_t)bytecode_in(frame) >= bytecode_size(code_in(frame)))
        return false;
    return (opcode_roles[opcode] | opcode_roles[*site]) & ROLE_WRAPS ||
           opcode_families[*site] == opcode_families[opcode];
}

bool routes_verify(unsigned opcode, const uint8_t *site)
{
    const void *frame = frame_of_thread(cpython.current_thread());
    if (is_entry_frame(frame))
        return true; /* it has no code to compare with */
    if (!is_site_of(opcode, site, frame))
        return false;
    evalsnoop_lock(&lock);
    is_verified[opcode] = true;
    return lay_routes();
}

const void *routes_verified(unsigned opcode)
{
    return LOAD(after_verifying[opcode]);
}

void routes_after_fork(void)
{
    lock = 0;
}
