/* The interpreter's dispatch table: finding it, and swapping its entries. */
#pragma once

#include "cpython/common/opcodes.h"

#pragma GCC visibility push(hidden)

/* Finds it, and fills stub_handlers from it. Returns EVALSNOOP_VERDICT_NONE, or the refusal. */
enum evalsnoop_verdict table_find_dispatch(void);

const void *const *table_entry(unsigned opcode);
bool table_equals(const void *const entries[EVALSNOOP_OPCODES]);

/* Makes the table equal to `entries`, one store for each that differs, while other threads may be
 * dispatching through it. Fails if the table cannot be made writable. */
bool table_swap(const void *const entries[EVALSNOOP_OPCODES]);

/* Whether `targets` could be where the numbers from `first` to `last` are dispatched to. */
bool table_has_shape(const void *const *targets, unsigned first, unsigned last);
unsigned table_last_opcode(void);

#pragma GCC visibility pop
