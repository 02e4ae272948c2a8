/* Reads the source files of a running process, as its own user sees them. */
#pragma once

#include "target/process/access.h"

typedef struct {
    EsViewpoint viewpoint;
    guint64 began_unix_ns;
    gsize total_bytes;
} EsSourceReader;

EsSourceReader es_source_reader_of(guint pid);
void es_source_reader_clear(EsSourceReader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EsSourceReader, es_source_reader_clear)

/* `text` is without its indent, may hold any bytes, and does not end in NUL. `is_changed` says that
 * the file is newer than the process, which may thus be running something else. */
typedef void (*EsLineHandler)(const char *file, guint number, const char *text, gsize length,
                              gboolean is_changed, void *context);

/* Calls `handle` for each line, unless the file is out of reach or too large. */
void es_source_reader_read(EsSourceReader *reader, const char *file, EsLineHandler handle,
                           void *context);
