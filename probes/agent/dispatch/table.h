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

/* Before 3.11 the eval loop also has a `switch`, for the first instruction of a frame, for that of
 * a handler, and for all under sys.settrace. While it is diverted, its cases call stub_called() for
 * STUB_SWITCH, which must go on to table_case(). In later versions this does nothing. */
bool table_divert_switch(bool is_diverted);
const void *table_case(unsigned opcode);

#pragma GCC visibility pop
