/* Where lines start, by the rules by which sys.settrace reports them in each version. */
#pragma once

#include "frames.h"

#pragma GCC visibility push(hidden)

/* Before 3.11 there is one place more than the bytecode has units. It belongs to no line, and
 * stands for the previous instruction after a jump backwards. */
size_t places_count(const void *code);
void places_fill(const void *code, struct evalsnoop_place *places);

/* The opcode at that unit as it was compiled, before any specialisation or instrumentation. */
unsigned places_opcode_at(const void *code, size_t index);

#pragma GCC visibility pop
