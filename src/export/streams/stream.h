/* A file that grows while tracing goes on. It is written in place, in whole lines, so that it can
 * be followed and can share a terminal. An older file is kept until there is something to write. */
#pragma once

#include <glib.h>
#include <stdio.h>

#include "base/spool.h"

typedef struct {
    GString *text; /* not written yet */
    char *name;    /* for messages */
    FILE *file;
    EsSpool *spool;   /* the queue behind `file`, or NULL */
    FILE *gzip;       /* compresses into `file`, or is NULL */
    gboolean is_ours; /* a file of its own, as opposed to a pipe, a device or standard output */
    gboolean replace; /* the file is to be emptied at the first write */
    gboolean created; /* we made the file, and remove it if nothing is written */
    int failure;      /* the first errno */
} EsStream;

/* `path` is the user's choice: NULL or "-" for standard output, gzipped if it ends in ".gz". */
EsStream *es_stream_open(const char *path, GError **error);

/* Appends to a descriptor, which it takes over. */
EsStream *es_stream_adopt(int fd, const char *name);

/* Writes `text` and empties it. Once a write has failed, the text is dropped. */
void es_stream_flush(EsStream *stream);

/* Fails if any write has. */
gboolean es_stream_check(const EsStream *stream, GError **error);

/* Writes the rest, or leaves it in the spool, and checks. */
gboolean es_stream_finish(EsStream *stream, GError **error);

void es_stream_free(EsStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsStream, es_stream_free)
