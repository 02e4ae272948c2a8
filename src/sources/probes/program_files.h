/* Reads a traced program's files, and turns them into the source text that a recording keeps. */
#pragma once

#include <glib.h>

/* NULL if `fd` is -1, or the file is empty, unreadable or too large. */
GBytes *es_file_text_read(int fd);

/* A digest of the text, interned. */
const char *es_file_text_version(GBytes *text);

/* Its lines, as Python numbers them: valid UTF-8, interned, and cut if they are very long. */
GPtrArray *es_file_text_lines(GBytes *text);

/* Finds files as the processes that name them see them, even after those have ended. */
typedef struct EsProgramFiles EsProgramFiles;

EsProgramFiles *es_program_files_new(void);
void es_program_files_free(EsProgramFiles *sources);

/* Remembers the root folder and the user of a running process, under its id. */
void es_program_files_add(EsProgramFiles *sources, guint64 process, guint pid);

/* Call this when the process has ended and its files have been read, to let its mounts go. */
void es_program_files_release(EsProgramFiles *sources, guint64 process);

/* Sets `stamp` to the file's evalsnoop_file_stamp(). NULL unless `path` is an absolute path, within
 * that root, of a regular file of moderate size that the process's user may read. */
GBytes *es_program_files_read(const EsProgramFiles *sources, guint64 process, const char *path,
                              guint64 *stamp);
