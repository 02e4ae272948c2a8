/* What is reported between two instructions, when a stepping stub cannot deal with it itself. */
#include "Python.h"

#include "dispatch.h"
#include "shared.h"

/* Whether a BINARY_OP_INPLACE_ADD_UNICODE will do the store that follows it, and skip that
 * instruction. The store may start a line, which must still be counted. */
static bool will_skip_store(_PyInterpreterFrame *frame, const _Py_CODEUNIT *store, PyObject **stack)
{
    return PyUnicode_CheckExact(stack[-1]) && PyUnicode_CheckExact(stack[-2]) &&
           frame->localsplus[_Py_OPARG(*store)] == stack[-2];
}

static Py_NO_INLINE void step_slowly(_PyInterpreterFrame *frame, const _Py_CODEUNIT *here,
                                     PyObject **stack, int opcode, int oparg)
{
    PyCodeObject *code = EVALSNOOP_CODE_OF(frame);
    if (EVALSNOOP_IS_BOOKKEEPING(frame)) {
        evalsnoop_step_aside(opcode);
        if (EVALSNOOP_IS_SHIM(frame))
            evalsnoop_skip_code(&(struct evalsnoop_step){frame, code, _PyCode_CODE(code), here,
                                                         NULL, sizeof *here, 0},
                                code);
        return;
    }
    struct evalsnoop_step step = {frame,
                                  code,
                                  _PyCode_CODE(code),
                                  here,
                                  EVALSNOOP_PREVIOUS(frame, here),
                                  sizeof *here,
                                  EVALSNOOP_IS_WRAPPER(opcode) ? EVALSNOOP_NO_OPCODE
                                                               : (unsigned)opcode};
    evalsnoop_step(&step);
    const _Py_CODEUNIT *store = here + 1 + INLINE_CACHE_ENTRIES_BINARY_OP;
    if (opcode == BINARY_OP_INPLACE_ADD_UNICODE && will_skip_store(frame, store, stack)) {
        step.previous = here;
        step.here = store;
        step.opcode = EVALSNOOP_NO_OPCODE;
        evalsnoop_step(&step);
    }
    if (evalsnoop_cpython_armed & EVALSNOOP_FEATURE_TRACE_C_CALLS && !evalsnoop_ignores(code))
        evalsnoop_cpython_note_call(frame, (unsigned)opcode, (unsigned)oparg, stack);
}

void evalsnoop_cpython_step(_PyInterpreterFrame *frame, const _Py_CODEUNIT *here, PyObject **stack,
                            int opcode, int oparg)
{
    if (opcode != BINARY_OP_INPLACE_ADD_UNICODE &&
        evalsnoop_switch_window(EVALSNOOP_CODE_OF(frame), here, sizeof *here))
        evalsnoop_count_step(here, EVALSNOOP_PREVIOUS(frame, here), sizeof *here);
    else
        step_slowly(frame, here, stack, opcode, oparg);
}
