/* What can be read from a function's bytecode alone. */
#pragma once

#include "common.h"

#pragma GCC visibility push(hidden)

qstr evalsnoop_micropython_name_of(const mp_obj_fun_bc_t *function);
bool evalsnoop_micropython_is_generator(const byte *code);
uint32_t evalsnoop_micropython_line_at(const byte *code, const byte *here);
uint32_t evalsnoop_micropython_first_line(const byte *code);

/* How many functions the code can make. They are the first entries of its table of children. */
size_t evalsnoop_micropython_count_children(const byte *code);
size_t evalsnoop_micropython_count_places(const void *code);
void evalsnoop_micropython_fill_places(const void *code, struct evalsnoop_place *places);

#pragma GCC visibility pop
