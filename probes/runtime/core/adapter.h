/* What the runtime knows about the interpreter that it is linked into. */
#pragma once

#include "evalsnoop/evalsnoop.h"

#pragma GCC visibility push(hidden)

/* This is NULL until the interpreter has started. After that every callback can be called, except
 * that fill_places is NULL if count_places always returns 0. */
extern const struct evalsnoop_adapter *evalsnoop_adapter;
/* Sets evalsnoop_adapter to a copy. `size` is smaller if the interpreter was built with an older
 * struct. */
void evalsnoop_adopt(const struct evalsnoop_adapter *adapter, size_t size);

static inline bool offers_gil(void)
{
    return evalsnoop_control.features & EVALSNOOP_FEATURE_GIL;
}

#pragma GCC visibility pop
