/* Before it counts anything, the agent runs a few lines of Python whose bytecode it has been told
 * by the interpreter, and watches every dispatch. That shows whether it has the right table, that
 * no instruction gets past it, which place holds the site, and that the layouts hold. */
#pragma once

#include "agent/dispatch/stubs.h"
#include "agent/python.h"

struct proof {
    enum evalsnoop_verdict verdict; /* EVALSNOOP_VERDICT_PROVED, or the refusal */
    struct dispatch_habits habits;
    /* The type, value and traceback of what a signal handler of the program raised meanwhile. */
    struct object *exception[3];
};

#pragma GCC visibility push(hidden)

/* The caller holds the GIL, at a point where Python code may run. The table is left restored. */
struct proof proof_run(void);

/* For each dispatch while routes_observe() is on. `state` is empty for the `switch`. */
void proof_observe(unsigned opcode, struct stub_state state);

#pragma GCC visibility pop
