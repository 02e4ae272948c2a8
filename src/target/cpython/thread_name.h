/* The name that a program gave a thread. Before 3.14 the kernel is never told of it. */
#pragma once

#include "target/cpython/walker.h"

/* The interned name of the thread that walker->walk names, or NULL. `root` is the address of its
 * outermost frame if that may run threading.Thread._bootstrap, and otherwise 0. */
const char *es_thread_name(EsWalker *walker, guint64 root);
