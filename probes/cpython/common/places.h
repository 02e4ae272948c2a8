/* Where lines start, by the rules by which sys.settrace reports them in each version. */
#pragma once

#include "frames.h"

#pragma GCC visibility push(hidden)

/* Before 3.11 there is one place more than the bytecode has units. It belongs to no line, and
 * stands for the previous instruction after a jump backwards. */
size_t places_count(const void *code);
void places_fill(const void *code, struct evalsnoop_place *places);

#pragma GCC visibility pop
