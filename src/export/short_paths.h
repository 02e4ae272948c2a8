/* Shortens file paths to what follows the folder that they were imported from.
 *
 * A recording does not have sys.path, so that folder is inferred. A library's is known by its name.
 * For the program's own files it is the outermost folder that holds one of them, or that folder's
 * parent if it is a package. A path stays whole if its short form would be that of another. */
#pragma once

#include "recording/recording.h"

typedef struct EsShortPaths EsShortPaths;

/* `recording` may be NULL, if the files are not known in advance. */
EsShortPaths *es_short_paths_new(const EsRecording *recording);
void es_short_paths_free(EsShortPaths *paths);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsShortPaths, es_short_paths_free)

/* The short form of `path`, which must be interned. If `paths` is NULL, nothing is shortened. */
const char *es_short_path(EsShortPaths *paths, const char *path);

/* The set of the paths that it has seen. */
GHashTable *es_short_paths_known(const EsShortPaths *paths);

/* What follows the folder of installed packages in `path`, or that of the standard library; NULL if
 * it is not in one. The first is usually inside the second. */
const char *es_path_in_packages(const char *path);
const char *es_path_in_standard(const char *path);
