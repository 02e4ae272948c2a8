/* Reading the names of the built-in and extension functions that bpf/walk_builtins.h finds. */
#pragma once

#include "target/cpython/walker.h"

/* The name of what a search has found, interned. NULL if it cannot be read, or may not be what the
 * frame is calling. */
const char *es_builtin_name(EsWalker *walker, const struct es_builtin *found);
