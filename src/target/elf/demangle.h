#pragma once

/* A C++ or Rust symbol as its source spells it. NULL if it is neither, or would be absurdly long.
 */
char *es_demangle(const char *symbol);
