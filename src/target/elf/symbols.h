/* A table of named address ranges. */
#pragma once

#include <gelf.h>
#include <glib.h>

typedef struct EsSymbols EsSymbols;

EsSymbols *es_symbols_new(void);
void es_symbols_free(EsSymbols *symbols);

/* Of several names for one address, the latest counts. */
void es_symbols_add(EsSymbols *symbols, guint64 start, guint64 size, const char *name);

/* Adds the functions of an ELF file, so that public names count over their aliases. */
void es_symbols_add_elf(EsSymbols *symbols, Elf *elf);

/* The kernel's functions. Fails if their addresses are hidden from this process. */
EsSymbols *es_symbols_of_kernel(GError **error);

/* Demangled and interned, or NULL. */
const char *es_symbols_find(EsSymbols *symbols, guint64 address);

/* The same, but the name is the table's own, and may not be UTF-8. It does not use the pool. */
const char *es_symbols_peek(EsSymbols *symbols, guint64 address);
