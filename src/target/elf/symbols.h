/* A table of named address ranges. */
#pragma once

#include <gelf.h>
#include <glib.h>

typedef struct EsSymbols EsSymbols;

EsSymbols *es_symbols_new(void);
void es_symbols_free(EsSymbols *symbols);

/* Of several names for one address, the one added last wins. */
void es_symbols_add(EsSymbols *symbols, guint64 start, guint64 size, const char *name);

/* Adds the functions of an ELF file, preferring public names to their aliases. */
void es_symbols_add_elf(EsSymbols *symbols, Elf *elf);

/* The kernel's functions. Fails if their addresses are hidden from this process. */
EsSymbols *es_symbols_of_kernel(GError **error);

/* The name at an address, demangled and interned for ever, or NULL. */
const char *es_symbols_find(EsSymbols *symbols, guint64 address);

/* The same without interning, so a worker thread can call it. The name may not be UTF-8. */
const char *es_symbols_find_raw(EsSymbols *symbols, guint64 address);
