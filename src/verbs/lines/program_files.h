/* Source files, as the processes that name them see them, even after those have ended. */
#pragma once

#include <glib.h>

typedef struct EsProgramFiles EsProgramFiles;

EsProgramFiles *es_program_files_new(void);
void es_program_files_free(EsProgramFiles *sources);

/* Remembers the root folder and the user of a running process, under its id. */
void es_program_files_add(EsProgramFiles *sources, guint64 process, guint pid);

/* The process has ended, and its files have been read. Its mounts are no longer kept for that. */
void es_program_files_release(EsProgramFiles *sources, guint64 process);

/* Sets `stamp` to the file's evalsnoop_file_stamp(). NULL unless `path` is an absolute path, within
 * that root, of a regular file of moderate size that the process's user may read. */
GBytes *es_program_files_read(const EsProgramFiles *sources, guint64 process, const char *path,
                              guint64 *stamp);
