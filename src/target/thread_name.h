/* The name that a program gave a thread. Before 3.14 the kernel is never told of it. */
#pragma once

#include "target/walker.h"

/* `frame` is the address of a thread's outermost frame, which runs threading.Thread._bootstrap.
 * Returns the interned name of its `self`, or NULL. */
const char *es_thread_name(EsWalker *walker, guint64 frame);
