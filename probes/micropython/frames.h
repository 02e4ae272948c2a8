/* Walking the calling thread's frames. */
#pragma once

#include "common.h"

#pragma GCC visibility push(hidden)

const void *evalsnoop_micropython_current_frame(void);
const void *evalsnoop_micropython_caller_of(const void *frame);

/* A function of that bytecode on the calling thread's stack, or NULL. */
const mp_obj_fun_bc_t *evalsnoop_micropython_running(const void *code);

#pragma GCC visibility pop
