/* What the files of the MicroPython adapter share.
 *
 * To the runtime, a frame is an mp_code_state_t, and code is the address of its bytecode: function
 * objects come and go with every closure. */
#pragma once

#include "py/runtime.h"
#include "vm_hooks.h"

#define THREAD evalsnoop_micropython_thread

/* Every hook that enters the runtime lies between these two. Ctrl-C raises its exception straight
 * from the signal handler, and they make it wait. See evalsnoop_micropython_may_raise(). */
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
