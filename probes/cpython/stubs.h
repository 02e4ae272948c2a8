/* The stubs that dispatch.h describes. This is included among the handlers of
 * _PyEval_EvalFrameDefault(). Each opcode has stubs of its own, so that each can end in a direct
 * jump. */

#define EVALSNOOP_OR_IS(name, role) || evalsnoop_opcode == name

/* This leaves it to steps.c to switch windows. With that inline too, gcc keeps the interpreter's
 * stack pointer in memory, which slows every handler. */
#define EVALSNOOP_STEPPING_STUB(number, name, family)                                       \
    evalsnoop_step_##name:                                                                  \
    {                                                                                       \
        if (family == RESUME || EVALSNOOP_MAY_LOOP(number, family))                         \
            evalsnoop_pace();                                                               \
        if (name == BINARY_OP_INPLACE_ADD_UNICODE ||                                        \
            EVALSNOOP_UNLIKELY(EVALSNOOP_CODE_OF(frame) != evalsnoop_thread.window.code)) { \
            opcode = number;                                                                \
            goto evalsnoop_slow_step;                                                       \
        }                                                                                   \
        evalsnoop_count_step(next_instr, EVALSNOOP_PREVIOUS(frame, next_instr),             \
                             sizeof *next_instr);                                           \
        goto *evalsnoop_after_stepping[number];                                             \
    }

#define EVALSNOOP_SITE_STUB(number, name, family)                                                 \
    evalsnoop_site_##name:                                                                        \
    {                                                                                             \
        if (family == RESUME || EVALSNOOP_MAY_LOOP(number, family))                               \
            evalsnoop_pace();                                                                     \
        if (EVALSNOOP_IS_WRAPPER(number) ||                                                       \
            evalsnoop_count_site_again(next_instr, number, EVALSNOOP_IS_WATCHED(number, family))) \
            goto *evalsnoop_after_site[number];                                                   \
        opcode = number;                                                                          \
        goto evalsnoop_slow_site;                                                                 \
    }

#define EVALSNOOP_COUNTING_STUB(number, name, family)               \
    evalsnoop_count_##name:                                         \
    {                                                               \
        enum {                                                      \
            evalsnoop_opcode = number                               \
        };                                                          \
        if (family == RESUME || EVALSNOOP_MAY_LOOP(number, family)) \
            evalsnoop_pace();                                       \
        if (!EVALSNOOP_IS_WRAPPER(number))                          \
            evalsnoop_count_opcode(number);                         \
        if (0 EVALSNOOP_EACH_FRAME_OPCODE(EVALSNOOP_OR_IS))         \
            goto *evalsnoop_after_counting[number];                 \
        goto TARGET_##name;                                         \
    }

#define EVALSNOOP_ON_ENTER()                          \
    evalsnoop_pace();                                 \
    if (!evalsnoop_ignores(EVALSNOOP_CODE_OF(frame))) \
    evalsnoop_cpython_enter(frame, oparg)

#define EVALSNOOP_ON_RETURN()                                                      \
    if (!evalsnoop_ignores(EVALSNOOP_CODE_OF(frame)) && !EVALSNOOP_IS_SHIM(frame)) \
    evalsnoop_return(frame, EVALSNOOP_CODE_OF(frame))

#define EVALSNOOP_ON_YIELD()                          \
    if (!evalsnoop_ignores(EVALSNOOP_CODE_OF(frame))) \
    evalsnoop_yield(frame)

#define EVALSNOOP_CALLING_STUB(name, role) \
    evalsnoop_call_##name:                 \
    {                                      \
        EVALSNOOP_ON_##role();             \
        goto TARGET_##name;                \
    }

evalsnoop_slow_step:
{
    void *evalsnoop_next = evalsnoop_after_stepping[opcode];
    evalsnoop_cpython_step(frame, next_instr, stack_pointer, opcode, oparg);
    goto *evalsnoop_next;
}

evalsnoop_slow_site:
{
    void *evalsnoop_next = evalsnoop_after_site[opcode];
    evalsnoop_cpython_count_site(frame, next_instr, opcode, false);
    goto *evalsnoop_next;
}

evalsnoop_site_again:
{
    opcode = EVALSNOOP_OPCODE_AGAIN;
    void *evalsnoop_next = evalsnoop_after_again[opcode];
    evalsnoop_cpython_count_site(frame, next_instr, opcode, true);
    goto *evalsnoop_next;
}

EVALSNOOP_EACH_OPCODE(EVALSNOOP_STEPPING_STUB)
EVALSNOOP_EACH_OPCODE(EVALSNOOP_SITE_STUB)
EVALSNOOP_EACH_OPCODE(EVALSNOOP_COUNTING_STUB)
EVALSNOOP_EACH_FRAME_OPCODE(EVALSNOOP_CALLING_STUB)
