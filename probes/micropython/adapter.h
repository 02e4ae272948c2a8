/* What the files of the MicroPython adapter share.
 *
 * To the runtime, a frame is an mp_code_state_t, and code is the address of its bytecode: function
 * objects come and go with every closure. */
#pragma once

#include "py/runtime.h"
#include "vm_hooks.h"

#pragma GCC visibility push(hidden)

#define THREAD evalsnoop_micropython_thread

/* Every hook that enters the runtime lies between these. See evalsnoop_micropython_may_raise(). */
EVALSNOOP_INLINE void begin_hook(void)
{
    THREAD.is_busy = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

EVALSNOOP_INLINE void end_hook(void)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    THREAD.is_busy = false;
}

static inline const void *code_of(const void *frame)
{
    return ((const mp_code_state_t *)frame)->fun_bc->bytecode;
}

/* bytecode.c */

qstr evalsnoop_micropython_name_of(const mp_obj_fun_bc_t *function);
bool evalsnoop_micropython_is_generator(const byte *code);
uint32_t evalsnoop_micropython_line_at(const byte *code, const byte *here);
uint32_t evalsnoop_micropython_first_line(const byte *code);

/* How many functions the code can make. They are the first entries of its table of children. */
size_t evalsnoop_micropython_count_children(const byte *code);
size_t evalsnoop_micropython_count_places(const void *code);
void evalsnoop_micropython_fill_places(const void *code, struct evalsnoop_place *places);

/* frames.c */

const void *evalsnoop_micropython_current_frame(void);
const void *evalsnoop_micropython_caller_of(const void *frame);

/* A function of that bytecode on the calling thread's stack, or NULL. */
const mp_obj_fun_bc_t *evalsnoop_micropython_running(const void *code);

/* heap.c */

void evalsnoop_micropython_start_heap(void);
void evalsnoop_micropython_arm_heap(uint64_t features);

/* Has the runtime forget code or a type when it is collected. */
void evalsnoop_micropython_watch(const void *code_or_type);

/* The frame of a generator is being suspended or resumed; any frame has ended. */
void evalsnoop_micropython_watch_frame(const void *frame);
void evalsnoop_micropython_unwatch_frame(const void *frame);

/* names.c */

void evalsnoop_micropython_describe_code(const void *code,
                                         struct evalsnoop_description *description);
void evalsnoop_micropython_describe_type(const void *type,
                                         struct evalsnoop_description *description);
struct evalsnoop_text evalsnoop_micropython_module_of(const void *frame);
void evalsnoop_micropython_map_neighbours(const void *frame);

/* steps.c */

extern const void *evalsnoop_handlers[EVALSNOOP_OPCODES]; /* MicroPython's own */
extern uint32_t evalsnoop_micropython_stepping_since;     /* changes whenever stepping is armed */

void evalsnoop_micropython_catch_up(void);

#pragma GCC visibility pop
