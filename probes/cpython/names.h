/* Reading the names of strings, types and opcodes, without running any Python code. */
#pragma once

#include "hooks.h"

#pragma GCC visibility push(hidden)

/* For each opcode, the one that it specialises or instruments, or else itself. */
extern const uint8_t evalsnoop_cpython_families[EVALSNOOP_OPCODES];

/* The text of a str. It is empty for NULL or any other object. */
struct evalsnoop_text evalsnoop_cpython_text(PyObject *string);
bool evalsnoop_cpython_starts_with(PyObject *string, const char *ascii);

/* The value under a string key, or NULL. It scans the dictionary, because a look-up could run some
 * key's __eq__. */
PyObject *evalsnoop_cpython_entry(PyObject *dictionary, const char *key);

void evalsnoop_cpython_describe_type(const void *type, struct evalsnoop_description *description);

#pragma GCC visibility pop
