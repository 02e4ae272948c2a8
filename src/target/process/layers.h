/* Finding the real file behind one that a process has mapped through an overlay mount. */
#pragma once

#include <glib.h>

/* Opens the files of the lower layers that could be the one mapped at `address`. Returns their
 * descriptors (int), for the caller to check and to close. */
GArray *es_open_lower_layers(guint pid, guint64 address);

/* Adds the lower folders that a line of /proc/PID/mountinfo names, if it is that of an overlay. */
void es_parse_lower_folders(const char *line, GPtrArray *folders);
