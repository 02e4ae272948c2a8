/* Before 3.11 the eval loop also has a `switch`, for the first instruction of a frame, for that of
 * a handler, and for all under sys.settrace. What a compiler makes of it depends on the processor.
 */
#pragma once

#include "cpython/common/opcodes.h"

#pragma GCC visibility push(hidden)

/* Call after table_find_dispatch(). Returns EVALSNOOP_VERDICT_NONE, or the refusal. */
enum evalsnoop_verdict switch_find(void);

/* While it is diverted, its cases call stub_called() for STUB_SWITCH, which must go on to
 * switch_case(). This does nothing unless the switch has been found. The versions that have one
 * have only one GIL, which the caller holds. */
bool switch_divert(bool is_diverted);
const void *switch_case(unsigned opcode);

#pragma GCC visibility pop
