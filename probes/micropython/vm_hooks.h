/* The hooks in mp_execute_bytecode().
 *
 * MicroPython links its frames only in a settrace build. But each run of the VM has an nlr_buf_t,
 * which is its setjmp() buffer for exceptions. The patch wraps that in an activation, and links the
 * activations. An exception lands in every run of the VM that it passes through, so each call's end
 * is seen in spite of the jumps.
 *
 * Opcodes are counted by swapping the entries of the dispatch table for the stubs below. The
 * addresses of labels exist only inside their function, so they are left in an ELF section of their
 * own, where the adapter finds them. */
#pragma once

#include "hooks.h"
#include "opcodes.h"
#include "py/bc.h"
#include "py/bc0.h"
#include "py/objfun.h"

#if !MICROPY_OPT_COMPUTED_GOTO || MICROPY_STACKLESS || MICROPY_GC_SPLIT_HEAP || \
    !MICROPY_PY_THREAD || MICROPY_PY_THREAD_GIL || MICROPY_PY_SYS_SETTRACE
#error "evalsnoop's probes need the standard variant's settings for the VM, the heap and threads"
#endif
#if !MICROPY_PY_BUILTINS_SET || !MICROPY_PY_BUILTINS_SLICE
#error "evalsnoop's probes need every opcode: build with sets and slices"
#endif

#pragma GCC visibility push(hidden)

struct evalsnoop_activation {
    nlr_buf_t buffer;
    struct evalsnoop_activation *caller;
    mp_code_state_t *frame;
    const byte *previous; /* the instruction that it ran last; kept up only while stepping */
};

struct evalsnoop_micropython_thread {
    struct evalsnoop_activation *top;
    nlr_buf_t **nlr_top;
    const struct evalsnoop_activation *cursor; /* where the latest walk of the stack has got to */
    /* The value of evalsnoop_micropython_stepping_since that it has caught up with. */
    uint32_t stepping_since;
    /* What heap.c notes for the frames that this thread has run; 0 until there is one. */
    uint16_t serial;
    volatile bool is_busy; /* it is inside a hook */
};

struct evalsnoop_dispatch {
    const void **live; /* the table that MicroPython dispatches through */
    const void *stepping;
    const void *const *counting; /* by opcode; NULL for a number that is none */
};

extern EVALSNOOP_TLS struct evalsnoop_micropython_thread evalsnoop_micropython_thread;

/* These act on the top activation. */
void evalsnoop_micropython_frame_begins(void);
void evalsnoop_micropython_frame_ends(mp_vm_return_kind_t kind);
void evalsnoop_micropython_caught(void);
void evalsnoop_micropython_raised(void);
void evalsnoop_micropython_housekeep(void);

/* Counts lines, does the housekeeping when that is due, and counts the opcode. Returns its handler.
 */
const void *evalsnoop_micropython_stepping(const mp_code_state_t *frame);

#pragma GCC visibility pop

#define EVALSNOOP_COUNTING(numbers, name) numbers = &&evalsnoop_count_##name,

#define EVALSNOOP_FRAME_BEGINS()                                                                   \
    static const void *const evalsnoop_counting[EVALSNOOP_OPCODES] = {                             \
        EVALSNOOP_EACH_OPCODE(EVALSNOOP_COUNTING)};                                                \
    static struct evalsnoop_dispatch evalsnoop_tables                                              \
        __attribute__((section("evalsnoop_dispatch"), used)) = {entry_table, &&evalsnoop_stepping, \
                                                                evalsnoop_counting};               \
    struct evalsnoop_activation evalsnoop_activation;                                              \
    evalsnoop_activation.caller = evalsnoop_micropython_thread.top;                                \
    evalsnoop_activation.frame = code_state;                                                       \
    evalsnoop_activation.previous = code_state->ip;                                                \
    evalsnoop_micropython_thread.top = &evalsnoop_activation;                                      \
    if (EVALSNOOP_UNLIKELY(                                                                        \
            evalsnoop_any_or(evalsnoop_micropython_armed, &evalsnoop_control.attention)))          \
    evalsnoop_micropython_frame_begins()

#define EVALSNOOP_FRAME_ENDS(kind)                                                 \
    EVALSNOOP_IF(EVALSNOOP_FEATURE_CALLS, evalsnoop_micropython_frame_ends(kind)); \
    evalsnoop_micropython_thread.top = evalsnoop_activation.caller

/* This is nlr_pop() without its look-up of the thread's state. The time saved pays for linking the
 * activations. */
#define EVALSNOOP_NLR_POP() \
    (*evalsnoop_micropython_thread.nlr_top = evalsnoop_activation.buffer.prev)

/* MicroPython's check for a pending exception, extended by the flags with which a tracer or another
 * thread asks for attention. */
#define EVALSNOOP_OR_NEWS(pending)                                                          \
    evalsnoop_any_or(evalsnoop_word_or((uintptr_t)(pending), &evalsnoop_control.attention), \
                     &evalsnoop_thread.mail)

/* Each handler has a counting stub of its own, which the compiler puts just before it. Opcodes that
 * share a handler share a name too, so all are counted as the first of them. Every loop has a jump,
 * so those see to the housekeeping. */
#define EVALSNOOP_COUNTING_STUB(numbers, name)                                              \
    evalsnoop_count_##name:                                                                 \
    {                                                                                       \
        if (MP_BC_##name >= MP_BC_UNWIND_JUMP && MP_BC_##name <= MP_BC_POP_JUMP_IF_FALSE && \
            EVALSNOOP_UNLIKELY(--evalsnoop_thread.budget < 0))                              \
            evalsnoop_micropython_housekeep();                                              \
        evalsnoop_count_opcode(MP_BC_##name);                                               \
        goto entry_MP_BC_##name;                                                            \
    }

/* The stepping stub serves all opcodes, and is a call that returns the handler. Inline, its work
 * would cost the rest of the VM a register, and every dispatch an instruction or two. */
#define EVALSNOOP_STUBS()                          \
    EVALSNOOP_EACH_OPCODE(EVALSNOOP_COUNTING_STUB) \
    evalsnoop_stepping:                            \
    goto *evalsnoop_micropython_stepping(code_state)
