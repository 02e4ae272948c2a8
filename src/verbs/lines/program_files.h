/* Source files, as the processes that name them see them, even after those have ended. */
#pragma once

#include <glib.h>

typedef struct EsSources EsSources;

EsSources *es_sources_new(void);
void es_sources_free(EsSources *sources);

/* Remembers the root folder and the user of a running process, under its id. */
void es_sources_add(EsSources *sources, guint64 process, guint pid);

/* The process has ended, and its files have been read. Its mounts are no longer kept for that. */
void es_sources_release(EsSources *sources, guint64 process);

/* Sets `stamp` to the file's evalsnoop_file_stamp(). NULL unless `path` is an absolute path, within
 * that root, of a regular file of moderate size that the process's user may read. */
GBytes *es_sources_read(const EsSources *sources, guint64 process, const char *path,
                        guint64 *stamp);
