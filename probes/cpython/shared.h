/* What a probed build takes from common/, the code that it shares with the agent. That code and
 * CPython's headers cannot be included together, so all of it is reached through these. */
#pragma once

#include "evalsnoop/evalsnoop.h"

#pragma GCC visibility push(hidden)

/* Fills the adapter's members for names and lines. The two functions are as in common/layout.h. */
void evalsnoop_cpython_share(unsigned minor, void *(*current_thread)(void),
                             unsigned (*hidden_opcode)(const void *code, size_t index),
                             struct evalsnoop_adapter *adapter);

void evalsnoop_cpython_arm_shared(uint64_t features);

/* Reports the call of a C function, if this instruction is about to make one. */
void evalsnoop_cpython_note_call(const void *frame, unsigned opcode, unsigned argument,
                                 const void *stack);

/* Counts an instruction that its site stub could not, or that is dispatched a second time. */
void evalsnoop_cpython_count_site(const void *frame, const void *here, unsigned opcode,
                                  bool is_repeat);

struct evalsnoop_text evalsnoop_cpython_text_attribute(const void *instance, const char *name);

#pragma GCC visibility pop
