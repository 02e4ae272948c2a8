/* Sends the last counts before the interpreter calls _exit() or exec. */
#pragma once

#include "module.h"

#pragma GCC visibility push(hidden)

void exits_watch(const struct module *interpreter);

#pragma GCC visibility pop
