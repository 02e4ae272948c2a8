/* Questions about an ELF file that may be damaged or hostile. Addresses are the file's own. */
#pragma once

#include <gelf.h>
#include <glib.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/* NULL unless `fd` holds a 64-bit ELF file for this machine. */
Elf *es_elf_open(int fd);

gboolean es_elf_section(Elf *elf, const char *name, GElf_Shdr *header);

/* Finds a symbol that the file defines, in its dynamic or its full symbol table. */
gboolean es_elf_symbol(Elf *elf, const char *name, GElf_Sym *symbol);

/* The loadable segments (GElf_Phdr). */
GArray *es_elf_segments(Elf *elf);

/* Reads initialised data by its address. */
gboolean es_elf_read(int fd, const GArray *segments, guint64 address, void *into, gsize size);
