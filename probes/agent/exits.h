/* Sends the last counts before the interpreter calls _exit() or exec, as a probed build does. */
#pragma once

#pragma GCC visibility push(hidden)

void exits_watch(void);
void exits_after_fork(void);

#pragma GCC visibility pop
