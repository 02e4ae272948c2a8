/* Counting allocations by type and by size. */
#pragma once

#include "evalsnoop/evalsnoop.h"

#pragma GCC visibility push(hidden)

void evalsnoop_label_size_classes(struct evalsnoop_counters *counters);

#pragma GCC visibility pop
