/* How late the agent has come. `lines` shows a file beside code that was loaded before tracing only
 * if the file has not changed since the interpreter started, so it must know when that was. */
#pragma once

enum arrival {
    ARRIVED_FIRST, /* before any bytecode */
    ARRIVED_WITH_SITE,
    ARRIVED_BY_INJECTION,
};

#pragma GCC visibility push(hidden)

/* Call once the runtime has started. */
void arrival_note(enum arrival how);

#pragma GCC visibility pop
