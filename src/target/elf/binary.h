/* What an ELF file says about its machine code: names, lines, and how to unwind it. Addresses are
 * the file's own. One file is read once, however many processes map it. */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>

typedef struct EsBinary EsBinary;

/* All that is known about one address. Texts last as long as the binary, and may not be UTF-8. */
typedef struct {
    guint64 address;
    const char *symbol; /* NULL if unknown */
    const char *file;   /* "" if unknown */
    guint32 line;
    Dwarf_Frame *rules; /* for unwinding; NULL if there is no call frame information */
    guint64 function;   /* where its function begins, if it has rules but no symbol; else 0 */
} EsLocation;

/* NULL unless `fd` holds an ELF file. Separate debug information is looked for by build id, under
 * our root and then under that of process `pid`. */
EsBinary *es_binary_open(int fd, guint pid);
EsBinary *es_binary_ref(EsBinary *binary);
void es_binary_unref(EsBinary *binary);

/* The kernel's vDSO, which is the same in every process. */
EsBinary *es_binary_open_vdso(gsize size);

const GArray *es_binary_segments(const EsBinary *binary);

/* The result is valid until the next call. This can be slow, so a worker thread may call it, as
 * long as only one thread does at a time. */
const EsLocation *es_binary_locate(EsBinary *binary, guint64 address);
