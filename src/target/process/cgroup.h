/* Control groups of version 2. */
#pragma once

#include <glib.h>

/* `path` is a cgroup's folder, or its name as /proc/PID/cgroup gives it. Returns the folder. */
char *es_cgroup_find(const char *path, GError **error);

/* The PIDs (guint) in the folder and below it. */
GArray *es_cgroup_members(const char *folder);
