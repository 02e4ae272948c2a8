/* What the adapter needs to know about CPython 3.13. */
#pragma once

#include "opcode_ids.h"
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
#define EVALSNOOP_CURRENT_FRAME(state) ((state)->current_frame)

/* These frames run no code of the program. The shim checks what __init__ returns, and CPython puts
 * another at each entry from C. */
#define EVALSNOOP_IS_SHIM(frame) ((const void *)(frame)->f_executable == &evalsnoop_shim_code)
#define EVALSNOOP_IS_BOOKKEEPING(frame) \
    ((frame)->owner == FRAME_OWNED_BY_CSTACK || EVALSNOOP_IS_SHIM(frame))
/* These opcodes are in no other frames than those. */
#define EVALSNOOP_KEEPS_BOOKS(opcode) ((opcode) == INTERPRETER_EXIT || (opcode) == EXIT_INIT_CHECK)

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

/* The opcodes whose misses count down the word after them. The instrumented ones come last. */
#define EVALSNOOP_IS_WATCHED(opcode, family) \
    ((opcode) != (family) && (family) != RESUME && (opcode) < MIN_INSTRUMENTED_OPCODE)

/* The opcode of a second dispatch. It is read again, so that it need not stay in a register at
 * every dispatch. */
#define EVALSNOOP_OPCODE_AGAIN (next_instr->op.code)

/* This reads an instruction as it was compiled, before any specialisation or instrumentation. */
#define EVALSNOOP_OPCODE_AT(code, index) _Py_GetBaseOpcode(code, index)

/* CPython's checks of the eval breaker, extended by the flag with which a tracer asks for
 * attention. */
#define EVALSNOOP_EVENTS_OR_ATTENTION(tstate)                                           \
    evalsnoop_any_or(_Py_atomic_load_uint8_relaxed((uint8_t *)&(tstate)->eval_breaker), \
                     &evalsnoop_control.attention)
#define EVALSNOOP_OR_ATTENTION(breaker) evalsnoop_word_or(breaker, &evalsnoop_control.attention)

/* _Py_NewReference() tests this anyway, so the test for counting objects is merged with it. */
#define EVALSNOOP_REFERENCES_ARE_TRACED ((uintptr_t)_PyRuntime.ref_tracer.tracer_func)
