/* Which CPython an ELF file holds, from its contents alone. */
#pragma once

#include "target/elf/elf_file.h"
#include "target/image.h"

/* How _PyRuntime begins from 3.13 on. A table of offsets follows. */
typedef struct {
    char cookie[8];
    guint64 version;
    guint64 free_threaded;
} EsDebugHeader;

/* FALSE if the image has no such table. */
gboolean es_cpython_debug_header(const EsImage *image, EsDebugHeader *header);

/* PY_VERSION_HEX, or 0 if the file leaves any doubt. */
guint32 es_cpython_version(const EsImage *image, Elf *elf);
