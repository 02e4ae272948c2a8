/* What the adapter needs to know about CPython 3.13. */
#pragma once

#include "opcode_ids.h"
#include "pycore_frame.h"
#include "pycore_object.h"

/* Under a name of our own, since its type is private to each file that declares it. */
extern __attribute__((visibility("hidden")))
const char evalsnoop_shim_code __asm__("_Py_InitCleanup");

#define EVALSNOOP_CODE_OF(frame) ((PyCodeObject *)(frame)->f_executable)

/* Frames that run no code of the program: the one that checks what __init__ returns, and the one
 * at each entry from C. */
#define EVALSNOOP_IS_SHIM(frame) ((const void *)(frame)->f_executable == &evalsnoop_shim_code)
#define EVALSNOOP_IS_BOOKKEEPING(frame) \
    ((frame)->owner == FRAME_OWNED_BY_CSTACK || EVALSNOOP_IS_SHIM(frame))

/* Whether the frame has got as far as its first RESUME. */
#define EVALSNOOP_HAS_STARTED(frame) \
    (_PyInterpreterFrame_LASTI(frame) >= EVALSNOOP_CODE_OF(frame)->_co_firsttraceable)

#define EVALSNOOP_IS_FIRST_RESUME(oparg) (((oparg)&3) == 0)

/* These stand in front of another instruction, which is counted when they dispatch it. */
#define EVALSNOOP_IS_WRAPPER(opcode) \
    ((opcode) == INSTRUMENTED_LINE || (opcode) == INSTRUMENTED_INSTRUCTION)

/* The instrumented returns and yield are hooked by the patch, because their callbacks can raise. */
#define EVALSNOOP_EACH_FRAME_OPCODE(X) \
    X(RESUME, ENTER)                   \
    X(RESUME_CHECK, ENTER)             \
    X(INSTRUMENTED_RESUME, ENTER)      \
    X(RETURN_VALUE, RETURN)            \
    X(RETURN_CONST, RETURN)            \
    X(YIELD_VALUE, YIELD)

/* A tracer's call for attention is folded into the checks of the eval breaker. */
#define EVALSNOOP_EVENTS_OR_ATTENTION(tstate)                                       \
    evalsnoop_low_byte_or(_Py_atomic_load_uintptr_relaxed(&(tstate)->eval_breaker), \
                          &evalsnoop_control.attention)
#define EVALSNOOP_OR_ATTENTION(breaker) evalsnoop_word_or(breaker, &evalsnoop_control.attention)

/* Counting objects is folded into the check for a reference tracer. */
#define EVALSNOOP_DEFINE_WATCHED_REFERENCE()                     \
    static Py_NO_INLINE void new_watched_reference(PyObject *op) \
    {                                                            \
        new_reference(op);                                       \
        if (evalsnoop_cpython_counts_allocs)                     \
            evalsnoop_cpython_new_object(op);                    \
    }
#define EVALSNOOP_NEW_REFERENCE(op)                                       \
    if (EVALSNOOP_UNLIKELY((uintptr_t)_PyRuntime.ref_tracer.tracer_func | \
                           evalsnoop_cpython_counts_allocs)) {            \
        new_watched_reference(op);                                        \
        return;                                                           \
    }
