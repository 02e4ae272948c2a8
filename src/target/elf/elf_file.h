/* Questions about an ELF file that may be damaged or hostile. Addresses are the file's own. */
#pragma once

#include <gelf.h>

#include "target/process/proc.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/* A cache key that differs between files, and when a file changes. NULL unless it is regular. */
char *es_file_identity(int fd);

/* NULL unless `fd` holds a 64-bit ELF file for this machine, with tables of moderate size. */
Elf *es_elf_open(int fd);

Elf_Scn *es_elf_section(Elf *elf, const char *name, GElf_Shdr *header);

/* One site of a USDT probe. */
typedef struct {
    guint64 offset, semaphore_offset; /* in the file; 0 if absent or outside the file */
    char first_argument[32];          /* as an assembler's operand, after its size: "-4@8(%rsp)" */
} EsProbeSite;

/* The EsProbeSites that a probe has in the file. */
GArray *es_elf_probe_sites(int fd, const char *provider, const char *name);

/* A number that changes if any probe of the file moves. */
guint64 es_elf_probes_checksum(int fd);

/* Finds a symbol that the file defines, in its dynamic or its full symbol table. */
gboolean es_elf_symbol(Elf *elf, const char *name, GElf_Sym *symbol);

/* The start of the function at or below `address`, or 0. This works in a stripped file too. */
guint64 es_elf_function_start(int fd, Elf *elf, guint64 address);

/* The loadable segments (GElf_Phdr). */
GArray *es_elf_segments(Elf *elf);

/* Reads initialised data by its address. */
gboolean es_elf_read(int fd, const GArray *segments, guint64 address, void *into, gsize size);

/* What to add to the file's addresses in a process where `code` maps some of it. */
gboolean es_elf_bias(const GArray *segments, const EsMapping *code, guint64 *bias);
