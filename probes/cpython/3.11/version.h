/* What the adapter needs to know about CPython 3.11. */
#pragma once

#include "opcode.h"
#include "pycore_code.h"
#include "pycore_frame.h"
#include "pycore_object.h"
#include "pycore_opcode.h"

#define EVALSNOOP_HAS_REFERENCE_TRACER 0

#define EVALSNOOP_CODE_OF(frame) ((frame)->f_code)
#define EVALSNOOP_CURRENT_FRAME(state) ((state)->cframe->current_frame)

/* The instruction that the frame ran last. After a jump backwards it is taken to be the code's
 * first, because sys.settrace then reports the line again even if it is the same. */
#define EVALSNOOP_PREVIOUS(frame, here) \
    ((frame)->prev_instr > (here) ? _PyCode_CODE((frame)->f_code) : (frame)->prev_instr)

/* In this version CPython adds no frames of its own: each runs code of the program. */
#define EVALSNOOP_IS_SHIM(frame) false
#define EVALSNOOP_IS_BOOKKEEPING(frame) false
#define EVALSNOOP_KEEPS_BOOKS(opcode) false

/* While the program has a trace or profile function, DO_TRACING runs before every instruction. It
 * is not counted itself. */
#define EVALSNOOP_IS_WRAPPER(opcode) ((opcode) == DO_TRACING)

/* The opcodes that enter or leave a frame, and the EVALSNOOP_ON_ macro for each.
 *
 * A sys.settrace function must be timed inside the call that it is told of. So under one, a frame
 * is entered at DO_TRACING, which then marks the RESUME as begun, and is left at a hook in the
 * patch. */
#define EVALSNOOP_EACH_FRAME_OPCODE(X) \
    X(DO_TRACING, TRACED_ENTER)        \
    X(RESUME, FIRST_ENTER)             \
    X(RESUME_QUICK, FIRST_ENTER)       \
    X(RETURN_VALUE, UNTRACED_RETURN)   \
    X(YIELD_VALUE, UNTRACED_YIELD)

/* This does not use _PyOpcode_Deopt, because gcc would then load that table's address at every
 * dispatch. */
static inline bool evalsnoop_is_resume(const _Py_CODEUNIT *here)
{
    return _Py_OPCODE(*here) == RESUME || _Py_OPCODE(*here) == RESUME_QUICK;
}

#define EVALSNOOP_WHEN(condition, role) \
    if (condition) {                    \
        EVALSNOOP_ON_##role();          \
    }
#define EVALSNOOP_ON_FIRST_ENTER() EVALSNOOP_WHEN(frame->prev_instr != next_instr, ENTER)
#define EVALSNOOP_ON_TRACED_ENTER() \
    EVALSNOOP_WHEN(evalsnoop_is_resume(next_instr) && frame->prev_instr != next_instr, ENTER)
#define EVALSNOOP_ON_UNTRACED_RETURN() EVALSNOOP_WHEN(!cframe.use_tracing, RETURN)
#define EVALSNOOP_ON_UNTRACED_YIELD() EVALSNOOP_WHEN(!cframe.use_tracing, YIELD)

/* Every loop runs one of these opcodes, so their stubs call evalsnoop_pace(). */
#define EVALSNOOP_MAY_LOOP(opcode, family)                                                   \
    ((family) == JUMP_BACKWARD ||                                                            \
     ((opcode) >= POP_JUMP_BACKWARD_IF_NOT_NONE && (opcode) <= POP_JUMP_BACKWARD_IF_TRUE) || \
     (opcode) == COMPARE_OP_INT_JUMP || (opcode) == COMPARE_OP_FLOAT_JUMP ||                 \
     (opcode) == COMPARE_OP_STR_JUMP)

/* These specialised opcodes may also do the next instruction, which may start a line or call a C
 * function. So while each instruction must be seen, their family's plain handler runs instead, as
 * it does under sys.settrace. */
#define EVALSNOOP_FUSES(opcode, family)                                           \
    ((family) == LOAD_FAST || (family) == LOAD_CONST || (family) == STORE_FAST || \
     ((family) == COMPARE_OP && (opcode) != COMPARE_OP_ADAPTIVE) ||               \
     ((family) == PRECALL && (opcode) != PRECALL_ADAPTIVE))

/* An instruction that misses is dispatched again, so no word need be watched for that. */
#define EVALSNOOP_IS_WATCHED(opcode, family) false
#define EVALSNOOP_OPCODE_AGAIN opcode

/* This reads an instruction as it was compiled, before any specialisation. */
#define EVALSNOOP_OPCODE_AT(code, index) _PyOpcode_Deopt[_Py_OPCODE(_PyCode_CODE(code)[index])]

/* CPython's check of the eval breaker, extended by the flag with which a tracer asks for
 * attention. */
#define EVALSNOOP_BREAKER_OR_ATTENTION(breaker) \
    evalsnoop_any_or((uint32_t)_Py_atomic_load_relaxed(breaker), &evalsnoop_control.attention)

/* _Py_NewReference() tests this anyway, so the test for counting objects is merged with it. */
#define EVALSNOOP_REFERENCES_ARE_TRACED ((unsigned)_Py_tracemalloc_config.tracing)

/* CPython calls _Py_NewReference() also for an object that has been resized or resurrected, but
 * neither is a birth. The patch calls the first of these for a resize, and the second for a
 * resurrection. */
__attribute__((visibility("hidden"))) void evalsnoop_cpython_renew(PyObject *op);
__attribute__((visibility("hidden"))) void evalsnoop_cpython_revive(PyObject *op);
#define EVALSNOOP_DEFINE_NEW_REFERENCES()       \
    void _Py_NewReference(PyObject *op)         \
    {                                           \
        EVALSNOOP_NEW_REFERENCE(op);            \
        new_reference(op);                      \
    }                                           \
    void evalsnoop_cpython_renew(PyObject *op)  \
    {                                           \
        EVALSNOOP_REBORN(op);                   \
        new_reference(op);                      \
    }                                           \
    void evalsnoop_cpython_revive(PyObject *op) \
    {                                           \
        EVALSNOOP_REVIVED(op);                  \
        new_reference(op);                      \
    }

/* This goes before a shortcut that drops a reference without going through _Py_Dealloc(). */
#define EVALSNOOP_RELEASE(object)        \
    EVALSNOOP_IF(EVALSNOOP_FEATURE_LIVE, \
                 if (Py_REFCNT(object) == 1) evalsnoop_object_died(object, Py_TYPE(object)))

/* When a throw() makes a delegate return, the generator goes on without running a RESUME, so no
 * stub sees it. Its frame is not linked to its caller yet, so the caller is the thread's current
 * frame. */
#define EVALSNOOP_SKIP_RESUME(frame) \
    EVALSNOOP_IF(                    \
        EVALSNOOP_FEATURE_CALLS,     \
        evalsnoop_resume(frame, (frame)->f_code, EVALSNOOP_CURRENT_FRAME(_PyThreadState_GET())))

/* A collection can run between the request for an object and its birth, and makes requests too.
 * This keeps the size of the object's own. */
#define EVALSNOOP_KEEPING_REQUEST(object, collection)            \
    do {                                                         \
        size_t requested = evalsnoop_size_requested_for(object); \
        collection;                                              \
        evalsnoop_recall_request(object, requested);             \
    } while (0)
