/* Writing files that processes of any user may load at any moment. Failures set errno. */
#pragma once

#include <glib.h>

/* Makes the folder and its missing parents, readable by all whatever the umask. */
gboolean es_publish_folder(const char *path);

/* Makes `path` a file with these contents that all can read. A file that is right already stays the
 * same file. Any other is replaced by a rename, since it may be mapped. */
gboolean es_publish_file(const char *path, GBytes *contents);
