/* A spool stands between the main loop and a reader that may stall, such as a pager or a full pipe.
 * Writing to it only queues the bytes, and a thread of its own waits for the reader. The descriptor
 * could not just be made non-blocking, because a launched command shares that setting.
 *
 * The queue has no limit, so a writer must watch the backlog and hold back when it grows. A
 * spool lasts as long as the process, since its thread may never come back from a write. */
#pragma once

#include <glib.h>
#include <stdio.h>

typedef struct EsSpool EsSpool;

/* The spool for what `fd` leads to, or NULL for a regular file, which has no reader to wait for.
 * Descriptors of one pipe or terminal share a spool, so that their lines stay whole and in order.
 * The three functions below that query a spool also accept NULL. */
EsSpool *es_spool_for(int fd);

/* A stream that writes to the spool. Closing it leaves the spool as it is. */
FILE *es_spool_open(EsSpool *spool);

/* Sends `stderr` through a spool, which it returns. A message is still written before the call that
 * prints it returns, unless the reader has stalled. */
EsSpool *es_spool_messages(void);

/* How many bytes are not written yet. GLib's main loop is woken when that falls to 0. */
gsize es_spool_backlog(EsSpool *spool);

/* The errno of the write that failed, or 0. All that follows such a write is dropped. */
int es_spool_failure(EsSpool *spool);

/* Whether the output is full, and the reader takes nothing from it within `patience_ms`. */
gboolean es_spool_is_stalled(EsSpool *spool, guint patience_ms);

/* Drops the backlog and all that follows, as after a failure. */
void es_spool_abandon(EsSpool *spool);
