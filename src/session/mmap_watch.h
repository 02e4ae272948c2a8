/* Reports when a process maps code. A shared libpython arrives this way, some time after the
 * exec. */
#pragma once

#include <glib.h>

typedef struct EsMmapWatch EsMmapWatch;

/* `pid` has mapped code. It is 0 if reports were dropped, so that any process may have. */
typedef void (*EsMmapHandler)(guint pid, void *context);

EsMmapWatch *es_mmap_watch_new(EsMmapHandler handle, void *context, GError **error);
void es_mmap_watch_free(EsMmapWatch *watch);
