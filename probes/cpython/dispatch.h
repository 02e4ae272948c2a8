/* How the adapter reaches into the eval loop: by swapping entries of its dispatch table.
 *
 * With no tracer, the table holds CPython's own handlers and the stubs of stubs.h never run. Label
 * addresses exist only inside their function, so stubs.h builds its tables there and leaves their
 * addresses in a section of their own, where the adapter finds them. */
#pragma once

#include "hooks.h"
#include "opcodes.h"

struct evalsnoop_dispatch {
    void **live;           /* the table that CPython dispatches through */
    void **after_counting; /* where a counting stub goes on to: a calling stub or the handler */
    void *const *handlers;
    void *const *counting;
    void *const *calling; /* NULL for opcodes that neither enter nor leave a frame */
};

/* `oparg` is that of the RESUME. */
__attribute__((visibility("hidden"))) void evalsnoop_cpython_enter(_PyInterpreterFrame *frame,
                                                                   int oparg);

/* For an instruction that is dispatched a second time, after it was specialised or instrumented.
 * It has been counted already. */
#define EVALSNOOP_GOTO_HANDLER() goto *evalsnoop_handlers[opcode]
#define EVALSNOOP_DISPATCH_AGAIN() \
    do {                           \
        NEXTOPARG();               \
        EVALSNOOP_GOTO_HANDLER();  \
    } while (0)
