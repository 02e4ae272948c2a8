/* Which CPython an ELF file holds, judged by its contents alone. `runtime` is the address of
 * _PyRuntime in the file, or 0 if there is none. */
#pragma once

#include "target/elf/elf_file.h"

/* How _PyRuntime begins from 3.13 on. A table of offsets follows. */
typedef struct {
    char cookie[8];
    guint64 version;
    guint64 free_threaded;
} EsDebugHeader;

/* FALSE if the file has no such table. */
gboolean es_cpython_debug_header(int fd, const GArray *segments, guint64 runtime,
                                 EsDebugHeader *header);

/* PY_VERSION_HEX, or 0 if the file leaves any doubt. */
guint32 es_cpython_version(int fd, Elf *elf, guint64 runtime);
