/* Reading the names of strings, types and opcodes, without running any Python code. */
#pragma once

#include "hooks.h"

#pragma GCC visibility push(hidden)

/* Of each opcode. */
extern const uint8_t evalsnoop_cpython_families[EVALSNOOP_OPCODES];

/* Empty unless it is a string. */
struct evalsnoop_text evalsnoop_cpython_text(PyObject *string);
bool evalsnoop_cpython_starts_with(PyObject *string, const char *ascii);

/* The value under a string key, or NULL. A scan, because a look-up could run some key's __eq__. */
PyObject *evalsnoop_cpython_entry(PyObject *dictionary, const char *key);

void evalsnoop_cpython_describe_type(const void *type, struct evalsnoop_description *description);

#pragma GCC visibility pop
