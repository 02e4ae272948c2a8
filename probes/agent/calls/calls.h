/* Calls, resumes, yields and returns. From 3.11 they are seen at the opcodes that do them, through
 * stub_frame_event(). Earlier versions have no opcode for an entry, but they evaluate every frame
 * through a function that can be replaced (PEP 523). running.h sees what neither way shows. */
#pragma once

#include "agent/python.h"

#pragma GCC visibility push(hidden)

void calls_arm(uint64_t features);

/* For each dispatch through the `switch`, which is where a new interpreter is first seen. Fails if
 * the program evaluates frames with a function of its own. */
bool calls_cover_interpreter(void);

/* Reports the call of the current frame, which began before the function was replaced. */
void calls_enter_first_frame(void);

/* What tracers select has changed; or this code is being freed. */
void calls_forget_sites(void);
void calls_forget_code(const void *code);

/* Has greenlet, now or once it is loaded, say when it switches. */
void calls_watch_greenlet(void);

#pragma GCC visibility pop
