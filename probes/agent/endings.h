/* The ends that no opcode shows: of generators (generators.h), of exceptions that C code swallows,
 * and of code and types, whose addresses may then be reused. The agent sees them by standing in
 * for those types' destructors. */
#pragma once

#pragma GCC visibility push(hidden)

/* Adds them to those of stand_ins.h. Call it once. */
void endings_watch(void);

#pragma GCC visibility pop
