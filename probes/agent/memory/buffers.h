/* Memory that extensions get elsewhere and declare to tracemalloc, as numpy does. It is sampled
 * like a request, whether tracemalloc is on or not. */
#pragma once

#include <stdint.h>

#pragma GCC visibility push(hidden)

void buffers_watch(void);
void buffers_arm(uint64_t features);

/* Call when the thread has entered its lane. Reports what was declared outside one. */
void buffers_catch_up(void);

#pragma GCC visibility pop
