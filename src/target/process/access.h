/* Opening the files that a target names. It chooses their paths and kinds, and we are root. */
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

/* A file within the root, if the user may read it and es_open_stored() would open it. Links cannot
 * lead out of the root. This and the next return -1 on failure. */
int es_open_as_user(const EsViewpoint *viewpoint, const char *path);

/* Such a file that belongs to the user or to root, and is no link of any kind to another. The user
 * need not be able to read it: a process may have written it before it gave up its privileges. */
int es_open_written(const EsViewpoint *viewpoint, const char *path);
