/* The ends that no opcode shows: of generators (generators.h), of exceptions that C code swallows,
 * and of code and types, whose addresses may then be reused. The agent sees them by standing in
 * for those types' destructors. */
#pragma once

#include <stdint.h>

#pragma GCC visibility push(hidden)

/* Most stand-ins stay once they are in, and do nothing while they are not needed. */
void endings_arm(uint64_t features);

#pragma GCC visibility pop
