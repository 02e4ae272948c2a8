/* What happens before an instruction while lines are counted. The stub jumps to the handler that is
 * returned. */
#include "steps.h"

const void *evalsnoop_handlers[EVALSNOOP_OPCODES];
uint32_t evalsnoop_micropython_stepping_since;

EVALSNOOP_INLINE const void *count(byte opcode)
{
    evalsnoop_count_opcode(opcode);
    return evalsnoop_handlers[opcode];
}

static __attribute__((noinline)) const void *housekeep_and_count(byte opcode)
{
    evalsnoop_micropython_housekeep();
    return count(opcode);
}

EVALSNOOP_INLINE const void *pace_and_count(byte opcode)
{
    return EVALSNOOP_UNLIKELY(--evalsnoop_thread.budget < 0) ? housekeep_and_count(opcode)
                                                             : count(opcode);
}

/* While stepping was off, `previous` was not kept up. Each frame's `ip` is still at the instruction
 * that it ran last, so it is taken from there. */
void evalsnoop_micropython_catch_up(void)
{
    uint32_t since = __atomic_load_n(&evalsnoop_micropython_stepping_since, __ATOMIC_ACQUIRE);
    if (THREAD.stepping_since == since)
        return;
    THREAD.stepping_since = since;
    for (struct evalsnoop_activation *at = THREAD.top; at; at = at->caller)
        at->previous = at->frame->ip;
}

/* The instruction to treat as the previous one. When a loop gets its next item, its line counts as
 * run again, so this then returns the start of the code, which has no line. */
EVALSNOOP_INLINE const byte *previous_of(const struct evalsnoop_activation *activation,
                                         const byte *code, const byte *here)
{
    enum {
        LONGEST_FOR_ITER = 3
    };
    const byte *previous = activation->previous;
    bool has_item = (size_t)(here - previous) <= LONGEST_FOR_ITER && *previous == MP_BC_FOR_ITER;
    return has_item ? code : previous;
}

static __attribute__((noinline)) const void *step_slowly(const mp_code_state_t *frame)
{
    const byte *code = code_of(frame), *here = frame->ip;
    begin_hook();
    evalsnoop_check_mail();
    evalsnoop_micropython_catch_up();
    const byte *previous =
        THREAD.top->previous == code ? NULL : previous_of(THREAD.top, code, here);
    evalsnoop_step(&(struct evalsnoop_step){frame, code, code, here, previous, 1, *here});
    THREAD.top->previous = here;
    end_hook();
    return pace_and_count(*here);
}

const void *evalsnoop_micropython_stepping(const mp_code_state_t *frame)
{
    const byte *code = code_of(frame), *here = frame->ip;
    if (!evalsnoop_quick_step(code, here, previous_of(THREAD.top, code, here), 1))
        return step_slowly(frame);
    THREAD.top->previous = here;
    return pace_and_count(*here);
}
