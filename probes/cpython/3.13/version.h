/* What the adapter needs to know about CPython 3.13. */
#pragma once

#include "opcode_ids.h"
#include "pycore_dict.h"
#include "pycore_frame.h"
#include "pycore_object.h"

/* The code of the frame that checks what __init__ returns. It is declared under another name, since
 * its type is private to each file that declares it. */
extern __attribute__((visibility("hidden"))) const struct _PyCode_DEF(8) evalsnoop_shim_code
    __asm__("_Py_InitCleanup");

#define EVALSNOOP_HAS_REFERENCE_TRACER 1

#define EVALSNOOP_CODE_OF(frame) ((PyCodeObject *)(frame)->f_executable)
/* The instruction that the frame ran last. */
#define EVALSNOOP_PREVIOUS(frame, here) ((frame)->instr_ptr)
#define EVALSNOOP_FUNCTION_OF(frame) ((PyFunctionObject *)(frame)->f_funcobj)
#define EVALSNOOP_LINE_OF(frame) PyUnstable_InterpreterFrame_GetLine(frame)
#define EVALSNOOP_CURRENT_FRAME(state) ((state)->current_frame)
#define EVALSNOOP_MANAGED_DICT(object) ((PyObject *)_PyObject_GetManagedDict(object))

/* The attributes of an object with a managed dictionary, if it has not made that dictionary. */
static inline PyDictValues *evalsnoop_inline_values(PyObject *object)
{
    bool has_them =
        Py_TYPE(object)->tp_flags & Py_TPFLAGS_INLINE_VALUES && !EVALSNOOP_MANAGED_DICT(object);
    return has_them && _PyObject_InlineValues(object)->valid ? _PyObject_InlineValues(object)
                                                             : NULL;
}

/* These frames run no code of the program. The shim checks what __init__ returns, and CPython puts
 * another at each entry from C. */
#define EVALSNOOP_IS_SHIM(frame) ((const void *)(frame)->f_executable == &evalsnoop_shim_code)
#define EVALSNOOP_IS_BOOKKEEPING(frame) \
    ((frame)->owner == FRAME_OWNED_BY_CSTACK || EVALSNOOP_IS_SHIM(frame))

/* These opcodes run before another instruction, which is counted when they dispatch it. They are
 * not counted themselves. */
#define EVALSNOOP_IS_WRAPPER(opcode) \
    ((opcode) == INSTRUMENTED_LINE || (opcode) == INSTRUMENTED_INSTRUCTION)

/* The opcodes that enter or leave a frame, and the EVALSNOOP_ON_ macro for each. The instrumented
 * returns and yield are hooked by the patch instead, because their callbacks can raise. */
#define EVALSNOOP_EACH_FRAME_OPCODE(X) \
    X(RESUME, ENTER)                   \
    X(RESUME_CHECK, ENTER)             \
    X(INSTRUMENTED_RESUME, ENTER)      \
    X(RETURN_VALUE, RETURN)            \
    X(RETURN_CONST, RETURN)            \
    X(YIELD_VALUE, YIELD)

/* Every loop runs one of these opcodes, so their stubs call evalsnoop_pace(). */
#define EVALSNOOP_MAY_LOOP(opcode, family) ((family) == JUMP_BACKWARD)

/* No opcode hides the start of a line, because the compiler fuses instructions only within a
 * line. */
#define EVALSNOOP_FUSES(opcode, family) false

/* These read instructions as they were compiled, before any specialisation or instrumentation. */
#define EVALSNOOP_OPCODE_AT(code, index) _Py_GetBaseOpcode(code, index)
#define EVALSNOOP_ARGUMENT_AT(code, index) (_PyCode_CODE(code)[index].op.arg)
#define EVALSNOOP_LENGTH_AT(code, index) _PyInstruction_GetLength(code, index)
#define EVALSNOOP_NEVER_STARTS_LINE(opcode) \
    ((opcode) == RESUME || (opcode) == END_FOR || (opcode) == END_SEND || (opcode) == END_ASYNC_FOR)

/* After these opcodes the next line counts as run again, even if it is the same line. */
#define EVALSNOOP_ENDS_LINE(opcode) ((opcode) == RESUME || (opcode) == JUMP_BACKWARD)

/* Where an instruction can go on and start a line, other than at `next`; or -1. */
static inline int evalsnoop_jump_target(int opcode, int next, int argument)
{
    switch (opcode) {
    case JUMP_BACKWARD:
    case JUMP_BACKWARD_NO_INTERRUPT:
        return next - argument;
    case FOR_ITER:
    case SEND:
        return next + argument + 1;
    case JUMP_FORWARD:
    case POP_JUMP_IF_FALSE:
    case POP_JUMP_IF_TRUE:
    case POP_JUMP_IF_NONE:
    case POP_JUMP_IF_NOT_NONE:
        return next + argument;
    default:
        return -1;
    }
}

/* What an instruction of this family is about to call, or NULL. */
static inline PyObject *evalsnoop_callable(int family, int oparg, PyObject **stack)
{
    if (family == CALL_FUNCTION_EX)
        return stack[-3 - (oparg & 1)];
    return family == CALL ? stack[-2 - oparg] : family == CALL_KW ? stack[-3 - oparg] : NULL;
}

/* CPython's checks of the eval breaker, extended by the flag with which a tracer asks for
 * attention. */
#define EVALSNOOP_EVENTS_OR_ATTENTION(tstate)                                           \
    evalsnoop_any_or(_Py_atomic_load_uint8_relaxed((uint8_t *)&(tstate)->eval_breaker), \
                     &evalsnoop_control.attention)
#define EVALSNOOP_OR_ATTENTION(breaker) evalsnoop_word_or(breaker, &evalsnoop_control.attention)

/* _Py_NewReference() tests this anyway, so the test for counting objects is merged with it. */
#define EVALSNOOP_REFERENCES_ARE_TRACED ((uintptr_t)_PyRuntime.ref_tracer.tracer_func)
