/* The agent brings the probes into a stock CPython. Start here to read it; docs/agent.md has the
 * outline.
 *
 * However it is loaded, it takes the same steps. It finds the interpreter's API and layout
 * (python.c) and its dispatch table (table.c). It proves itself (proof.c, threads.c). Then it
 * either starts the runtime (adapter.c), or restores everything and leaves its verdict in the
 * control block for a loader to read. From then on the interpreter calls it, through the stubs that
 * routes.c puts in the table and through the hooks of the folders calls, memory and threads. */
#include <dlfcn.h>
#include <errno.h>

#include "agent/adapter.h"
#include "agent/calls/calls.h"
#include "agent/calls/raises.h"
#include "agent/dispatch/proof.h"
#include "agent/dispatch/routes.h"
#include "agent/dispatch/stubs.h"
#include "agent/dispatch/switch.h"
#include "agent/dispatch/table.h"
#include "agent/entries.h"
#include "agent/memory/allocs.h"
#include "agent/memory/collections.h"
#include "agent/steps/sites.h"
#include "agent/steps/steps.h"
#include "agent/threads/threads.h"
#include "runtime/base/system.h"

static enum {
    STAGE_LOADED,
    STAGE_AWAITING_BYTECODE,
    STAGE_PROVING,
    STAGE_DECIDED,
} stage;

static void refuse(enum evalsnoop_verdict verdict)
{
    stage = STAGE_DECIDED;
    STORE(evalsnoop_control.verdict, verdict);
    if (verdict != EVALSNOOP_VERDICT_SPARE)
        evalsnoop_await_launchers();
}

/* The steps that need no running interpreter. */
static bool survey(const void *within)
{
    enum evalsnoop_verdict verdict = python_find(within);
    if (!verdict) {
        opcodes_learn();
        verdict = table_find_dispatch();
    }
    if (verdict)
        refuse(verdict);
    return !verdict;
}

/* CPython reads this variable only after the first bytecode. A JIT that is on by default, or is
 * turned on later, is noticed at the first opcode that only it uses. */
static bool will_use_jit(void)
{
    const char *setting = python_symbol("_Py_GetExecutor") ? python.Py_GETENV("PYTHON_JIT") : NULL;
    return setting && *setting && *setting != '0';
}

static enum evalsnoop_verdict take_hold(struct dispatch_habits habits)
{
    if (will_use_jit())
        return EVALSNOOP_VERDICT_JIT;
    if (!threads_find())
        return EVALSNOOP_VERDICT_NO_GIL;
    enum evalsnoop_verdict verdict = !allocs_prepare()      ? EVALSNOOP_VERDICT_WRONG_LAYOUT
                                     : !routes_open(habits) ? EVALSNOOP_VERDICT_READ_ONLY
                                                            : EVALSNOOP_VERDICT_PROVED;
    if (verdict != EVALSNOOP_VERDICT_PROVED) {
        threads_restore();
        return verdict;
    }
    collections_prepare();
    raises_prepare();
    return verdict;
}

/* Returns whether it leaves an exception set. */
static bool decide(enum arrival how)
{
    stage = STAGE_PROVING;
    struct proof proof = {EVALSNOOP_VERDICT_WRONG_LAYOUT};
    if (threads_find_copy_index())
        proof = proof_run();
    if (proof.verdict == EVALSNOOP_VERDICT_PROVED)
        proof.verdict = take_hold(proof.habits);
    if (proof.verdict == EVALSNOOP_VERDICT_PROVED) {
        stage = STAGE_DECIDED;
        STORE(evalsnoop_control.verdict, proof.verdict);
        adapter_start(how);
    } else {
        routes_observe(false);
        refuse(proof.verdict);
    }
    if (proof.exception[0])
        python.PyErr_Restore(proof.exception[0], proof.exception[1], proof.exception[2]);
    return proof.exception[0] != NULL;
}

/* The ways in */

void evalsnoop_agent_preload(const void *within)
{
    if (stage != STAGE_LOADED || !survey(within))
        return;
    stage = STAGE_AWAITING_BYTECODE;
    if (!routes_observe(true)) {
        routes_observe(false);
        refuse(EVALSNOOP_VERDICT_READ_ONLY);
    }
}

static int start_late(const void *within, enum arrival how)
{
    int saved = errno;
    bool has_raised = stage == STAGE_LOADED && survey(within) && decide(how);
    errno = saved;
    return has_raised ? -1 : 0;
}

int evalsnoop_agent_start(const void *within)
{
    return start_late(within, ARRIVED_BY_INJECTION);
}

/* An extension module can count on the interpreter's symbols being global. */
void *PyInit__evalsnoop_agent(void)
{
    void (*raise)(void *type, const char *text) = dlsym(RTLD_DEFAULT, "PyErr_SetString");
    void **import_error = dlsym(RTLD_DEFAULT, "PyExc_ImportError");
    if (start_late(__builtin_return_address(0), ARRIVED_WITH_SITE) == 0 && raise && import_error)
        raise(*import_error, "evalsnoop's agent is not a module");
    return NULL;
}

/* What the stubs call */

/* The interpreter's first instruction is held up while the agent proves itself. Its frame has
 * nothing on its stack yet, so other code can run meanwhile. */
static bool is_first_bytecode(void)
{
    if (stage != STAGE_AWAITING_BYTECODE)
        return false;
    if (decide(ARRIVED_FIRST))
        python.PyErr_Clear();
    return true;
}

static const void *on_switch(unsigned opcode, struct stub_state state)
{
    if (is_first_bytecode())
        calls_enter_first_frame();
    if (stage == STAGE_PROVING)
        proof_observe(opcode, (struct stub_state){NULL});
    if (routes_features && --evalsnoop_thread.gates_to_go < 0)
        adapter_attend();
    if (routes_time_calls() && !calls_cover_interpreter())
        adapter_give_up(EVALSNOOP_VERDICT_EVALUATOR);
    if (routes_step())
        steps_take(opcode, state.places);
    if (routes_features & EVALSNOOP_FEATURE_SITES && !sites_count_quickly(opcode, state.places))
        sites_count_slowly(opcode, state.places);
    if (routes_features & EVALSNOOP_FEATURE_OPCODES)
        evalsnoop_count_opcode((uint8_t)opcode);
    return switch_case(opcode);
}

static const void *on_observed(unsigned opcode, struct stub_state state)
{
    if (is_first_bytecode())
        return *table_entry(opcode);
    proof_observe(opcode, state);
    return stub_handlers[opcode];
}

__attribute__((used)) const void *stub_called(unsigned reason, unsigned opcode,
                                              struct stub_state state)
{
    switch (reason) {
    case STUB_BELL:
        adapter_attend();
        return LOAD(stub_routes[opcode]);
    case STUB_OBSERVE:
        return on_observed(opcode, state);
    case STUB_VERIFY:
        if (!routes_verify(opcode, routes_site(state.places)))
            adapter_give_up(EVALSNOOP_VERDICT_NO_REGISTER);
        return routes_verified(opcode);
    case STUB_CHOOSE:
        /* Under a wrapper it runs as it is. Otherwise the variant that it chooses is counted. */
        return *routes_site(state.places) == opcode ? stub_handlers[opcode] : stub_counting[opcode];
    case STUB_FRAME:
        stub_frame_event(opcode, routes_site(state.places));
        return stub_handlers[opcode];
    case STUB_STEP:
        return steps_take(opcode, state.places);
    case STUB_SITE:
        sites_count_slowly(opcode, state.places);
        return LOAD(stub_after_site[opcode]);
    case STUB_JIT:
        adapter_give_up(EVALSNOOP_VERDICT_JIT);
        return stub_handlers[opcode];
    default:
        return on_switch(opcode, state);
    }
}
