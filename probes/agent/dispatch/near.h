/* Gates and stubs that are written at run time, into memory near the interpreter.
 *
 * The assembled stubs serve everywhere, but they lie terabytes away from an executable, must look
 * up their thread's data, and end in an indirect jump. Processors predict such far jumps slowly.
 * These do the same work with near jumps, or end in a copy of the handler and need none. Their
 * pages are filled first and made executable after; where the system forbids that, there are none.
 */
#pragma once

#include <stddef.h>

#include "agent/dispatch/stubs.h"

/* A near gate has the three entrances of stubs.h, and three more. Like GATE_ARMED those ring now
 * and then, but they go straight on: to the handler, to the filtering stub, or to the counting
 * stub. */
#define GATE_PACING 64
#define GATE_FILTERING 96
#define GATE_COUNTING 128

#pragma GCC visibility push(hidden)

/* Writable pages within reach of a 32-bit offset from `place`, or NULL. */
void *near_pages(const void *place, size_t size);

void near_write_stubs(struct dispatch_habits habits);

/* These return NULL if there is none. The first two do the work of their namesakes in stubs.h, and
 * go on to the handler. */
const char *near_counting(unsigned opcode);
const char *near_filtering(unsigned opcode);
const char *near_gate(unsigned opcode);

/* What belongs in the table for an opcode that goes through a stepping stub and then to `next`,
 * which must be a handler or a near counting stub. It has a gate of its own if the opcode needs
 * one. These stubs are written when they are first asked for. */
const char *near_stepping(unsigned opcode, const void *next);

/* The site stub of an opcode whose entry in stub_after_site is `next`. With `is_first` it is what
 * belongs in the table, and has a gate of its own if the opcode needs one. These too are written
 * when they are first asked for. */
const char *near_site(unsigned opcode, const void *next, bool is_first);

#pragma GCC visibility pop
