/* Counting allocations by type and by size. */
#pragma once

#include "evalsnoop/evalsnoop.h"

#pragma GCC visibility push(hidden)

/* Gives each record of `requests` its key, which the inline hook does not write. */
void evalsnoop_label_size_classes(struct evalsnoop_counters *counters);

#pragma GCC visibility pop
