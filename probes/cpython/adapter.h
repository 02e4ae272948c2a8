/* What the files of the CPython adapter share. */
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

size_t evalsnoop_cpython_count_places(const void *code);
void evalsnoop_cpython_fill_places(const void *code, struct evalsnoop_place *places);
void evalsnoop_cpython_map_neighbours(const void *frame);

void evalsnoop_cpython_arm_allocator(uint64_t features);
void evalsnoop_cpython_arm_deaths(bool wanted);

#pragma GCC visibility pop
