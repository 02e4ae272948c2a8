/* The names of code, types and modules, as the runtime asks for them. */
#pragma once

#include "objects.h"

#pragma GCC visibility push(hidden)

void describe_code(const void *code, struct evalsnoop_description *description);
void describe_type(const void *type, struct evalsnoop_description *description);
struct evalsnoop_text describe_module(const void *frame);

#pragma GCC visibility pop
