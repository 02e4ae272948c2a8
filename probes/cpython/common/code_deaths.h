/* Hearing that code is being freed, after which other code may get its address. */
#pragma once

#pragma GCC visibility push(hidden)

/* Adds a stand-in (stand_ins.h) for every feature that knows code by its address. Call it once. */
void code_deaths_watch(void (*listener)(const void *code));

#pragma GCC visibility pop
