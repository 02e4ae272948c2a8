/* The callbacks of struct evalsnoop_adapter that counting lines needs. */
#pragma once

#include "hooks.h"

#pragma GCC visibility push(hidden)

size_t evalsnoop_cpython_count_places(const void *code);
void evalsnoop_cpython_fill_places(const void *code, struct evalsnoop_place *places);
void evalsnoop_cpython_map_neighbours(const void *frame);

#pragma GCC visibility pop
