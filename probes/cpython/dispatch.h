/* How the adapter reaches into the eval loop: by swapping entries of its dispatch table.
 *
 * CPython jumps from one instruction to the next through a table of labels, its handlers. stubs.h
 * adds up to four more labels for each opcode: a stepping stub for lines, a site stub that counts
 * the instruction, a counting stub for opcodes, and a calling stub for opcodes that enter or leave
 * a frame. An instruction goes through those that are armed, in that order, and then to its
 * handler. With no tracer, the table holds only CPython's own handlers, so the stubs cost nothing.
 *
 * The addresses of labels exist only inside their function. So tables.h builds the tables there,
 * and leaves their addresses in an ELF section of their own, where the adapter finds them. */
#pragma once

#include "evalsnoop/sites.h"
#include "hooks.h"
#include "opcodes.h"
#include "shared.h"

struct evalsnoop_dispatch {
    void **live;           /* the table that CPython dispatches through */
    void **after_stepping; /* where a stepping stub goes on to */
    void **after_site;     /* where a site stub goes on to */
    void **after_counting; /* where a counting stub goes on to: a calling stub or the handler */
    void **again;          /* where a second dispatch goes: the handler, or `site_again` */
    void **after_again;    /* where that goes on to: the handler */
    void *site_again;
    void *const *handlers;
    void *const *stepping;
    void *const *sites;
    void *const *counting;
    void *const *calling; /* NULL for opcodes that neither enter nor leave a frame */
};

/* Reports that a frame is called or resumed. `oparg` is that of its RESUME instruction. */
__attribute__((visibility("hidden"))) void evalsnoop_cpython_enter(_PyInterpreterFrame *frame,
                                                                   int oparg);

__attribute__((visibility("hidden"))) void evalsnoop_cpython_step(_PyInterpreterFrame *frame,
                                                                  const _Py_CODEUNIT *here,
                                                                  PyObject **stack, int opcode,
                                                                  int oparg);

/* For an instruction that is dispatched a second time, after it was specialised or instrumented, or
 * its specialisation missed. It has been counted already, so it skips the stubs. */
#define EVALSNOOP_GOTO_HANDLER() goto *evalsnoop_again[opcode]
#define EVALSNOOP_DISPATCH_AGAIN() \
    do {                           \
        NEXTOPARG();               \
        EVALSNOOP_GOTO_HANDLER();  \
    } while (0)
