#pragma once

/* A C++ or Rust symbol as its source spells it. NULL if it is neither, or is too long. */
char *es_demangle(const char *symbol);
