/* A prepared environment loads the agent each time it starts. Its site folder holds a copy of the
 * agent, and a .pth file of one statement that loads that copy. */
#pragma once

#include <glib.h>

/* These take a path or a name on PATH, and return the site folder. PyPy `needs_nothing`, and
 * is left as it is. */
char *es_prepare(const char *python, gboolean *needs_nothing, GError **error);
char *es_unprepare(const char *python, gboolean *was_prepared, GError **error);
