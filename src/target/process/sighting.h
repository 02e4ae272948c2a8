/* A sighting is where a thread was at one instant, and the top of its stack then. /proc gives that
 * only for a thread that is off the CPU. For one that runs, it comes from one sample of a perf
 * event, which does not stop the thread. */
#pragma once

#include <glib.h>

enum {
    ES_SIGHTING_BYTES = 32768,
};

typedef struct {
    guint64 sp, ip;
    gsize size; /* of `stack`, which begins at `sp` */
    guint8 stack[ES_SIGHTING_BYTES];
} EsSighting;

/* FALSE if the thread has ended, has had no CPU for a while, or may not be sampled. */
gboolean es_sighting_take(guint pid, guint tid, EsSighting *sighting);

/* FALSE if the copy of the stack does not have all of these bytes. */
gboolean es_sighting_read(const EsSighting *sighting, guint64 address, void *into, gsize size);
