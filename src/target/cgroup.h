/* Control groups of version 2. */
#pragma once

#include <glib.h>
#include <linux/types.h>

/* `path` is a cgroup's folder, or its name as /proc/PID/cgroup gives it. Returns the folder, and
 * sets the kernel's id for it. */
char *es_cgroup_find(const char *path, __u64 *id, GError **error);

/* The PIDs (guint) in the folder and below it. */
GArray *es_cgroup_members(const char *folder);
