/* Hearing of extension modules, so that their calls of the C API can be redirected too. */
#pragma once

#include "agent/python.h"

#pragma GCC visibility push(hidden)

/* Calls the listener now for each file that is loaded, and later for each extension module, before
 * any of its Python code runs. It may be called more than once for a file. */
void extensions_watch(module_listener *listener);

#pragma GCC visibility pop
