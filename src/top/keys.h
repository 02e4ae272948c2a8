#pragma once

#include "top/model.h"

/* One line for each key. */
extern const char es_top_key_help[];

/* Acts on all the keys that are waiting. */
void es_top_read_keys(EsTop *top);
