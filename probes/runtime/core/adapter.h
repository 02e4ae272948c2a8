/* What the runtime knows about the interpreter that it is linked into. */
#pragma once

#include "evalsnoop/evalsnoop.h"

#pragma GCC visibility push(hidden)

/* NULL until the interpreter has started. It has all its members, except perhaps fill_places. */
extern const struct evalsnoop_adapter *evalsnoop_adapter;
void evalsnoop_adopt(const struct evalsnoop_adapter *adapter, size_t size);

static inline bool offers_gil(void)
{
    return evalsnoop_control.features & EVALSNOOP_FEATURE_GIL;
}

#pragma GCC visibility pop
