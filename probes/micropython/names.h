/* The callbacks of struct evalsnoop_adapter that describe code, types and modules. */
#pragma once

#include "common.h"

#pragma GCC visibility push(hidden)

void evalsnoop_micropython_describe_code(const void *code,
                                         struct evalsnoop_description *description);
void evalsnoop_micropython_describe_type(const void *type,
                                         struct evalsnoop_description *description);
struct evalsnoop_text evalsnoop_micropython_module_of(const void *frame);
void evalsnoop_micropython_map_neighbours(const void *frame);

#pragma GCC visibility pop
