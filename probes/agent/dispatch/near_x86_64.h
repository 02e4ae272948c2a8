/* What the files that write near stubs (near.h) for x86-64 share. */
#pragma once

#include "agent/dispatch/encode_x86_64.h"
#include "agent/dispatch/near.h"

/* How stubs can work in this binary. */
struct near_registers {
    unsigned site;    /* a register, or a place on the stack */
    unsigned scratch; /* a free one if there is one, and otherwise %rax */
    unsigned other;   /* a second one to work in */
    bool is_scratch_free, is_other_free;
};

/* The stubs of one kind, which are written when they are first asked for. */
struct near_set {
    void (*put_stub)(unsigned opcode, bool variant); /* it is called with both */
    enum {
        SET_UNWRITTEN,
        SET_WRITTEN,
        SET_IMPOSSIBLE,
    } progress;
};

#pragma GCC visibility push(hidden)

extern struct near_registers near_registers;

/* Such stubs need a free register, and the site in another. */
bool near_write_set(struct near_set *set);

/* Begins a stub, and returns what belongs in the table. If the opcode needs a gate, the stub gets
 * one that rings now and then. */
const char *near_put_entrance(unsigned opcode);

/* Ends a stub with a copy of the opcode's handler, or else with a jump to it. */
void near_put_handler(unsigned opcode);

/* These enclose any use of the second register. */
void near_borrow_other(void);
void near_restore_other(void);

#pragma GCC visibility pop
