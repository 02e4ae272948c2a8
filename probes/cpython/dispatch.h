/* How the adapter reaches into the eval loop: by swapping entries of its dispatch table.
 *
 * An opcode goes through those of its stepping, counting and calling stubs that are armed, in that
 * order. With no tracer, the table holds CPython's own handlers and the stubs of stubs.h never run.
 * Label addresses exist only inside their function, so stubs.h builds its tables there and leaves
 * their addresses in a section of their own, where the adapter finds them. */
#pragma once

#include "hooks.h"
#include "opcodes.h"

struct evalsnoop_dispatch {
    void **live;           /* the table that CPython dispatches through */
    void **after_stepping; /* where a stepping stub goes on to */
    void **after_counting; /* where a counting stub goes on to: a calling stub or the handler */
    void **again;          /* where a second dispatch goes: the handler */
    void *const *handlers;
    void *const *stepping;
    void *const *counting;
    void *const *calling; /* NULL for opcodes that neither enter nor leave a frame */
};

/* `oparg` is that of the RESUME. */
__attribute__((visibility("hidden"))) void evalsnoop_cpython_enter(_PyInterpreterFrame *frame,
                                                                   int oparg);

__attribute__((visibility("hidden"))) void evalsnoop_cpython_step(_PyInterpreterFrame *frame,
                                                                  const _Py_CODEUNIT *here,
                                                                  PyObject **stack, int opcode,
                                                                  int oparg);

/* For an instruction that is dispatched a second time, after it was specialised or instrumented, or
 * missed. It has been counted already. */
#define EVALSNOOP_GOTO_HANDLER() goto *evalsnoop_again[opcode]
#define EVALSNOOP_DISPATCH_AGAIN() \
    do {                           \
        NEXTOPARG();               \
        EVALSNOOP_GOTO_HANDLER();  \
    } while (0)
