/* The names of code and of types, as the runtime asks for them. */
#pragma once

#include "python.h"

#pragma GCC visibility push(hidden)

/* Empty unless the object, which may be NULL, is a str. */
struct evalsnoop_text text_of(const struct object *object);
bool text_starts_with(struct evalsnoop_text text, const char *ascii);

void describe_code(const void *code, struct evalsnoop_description *description);
void describe_type(const void *type, struct evalsnoop_description *description);

#pragma GCC visibility pop
