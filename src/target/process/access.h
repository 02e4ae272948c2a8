/* Opening files whose paths come from a traced process. We run as root, so the process must not be
 * able to lead us to a device, or to a file that its user may not read. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* The root folder and the user of a process. */
typedef struct {
    int root;
    uid_t uid;
    gid_t gid;
} EsViewpoint;

/* `root` is -1 if the process cannot be looked into. */
EsViewpoint es_viewpoint_of(guint pid);
void es_viewpoint_clear(EsViewpoint *viewpoint);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EsViewpoint, es_viewpoint_clear)

/* Opens a file within the root, if the user may read it and es_open_stored() accepts it. Links
 * cannot lead out of the root. This and the next function return -1 on failure. */
int es_open_as_user(const EsViewpoint *viewpoint, const char *path);

/* Opens a file that the process wrote: one that the user or root owns, and that is no link or mount
 * point. The user need not be able to read it, as the process may since have dropped privileges. */
int es_open_written(const EsViewpoint *viewpoint, const char *path);
