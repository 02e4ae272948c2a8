/* Paths as a reader knows them: from the folder that they were imported through.
 *
 * A recording does not have sys.path. The folders of libraries are known by their names. For the
 * program's own files, it is the outermost folder above that holds one of them and is no package. A
 * path that would then read like another stays whole. */
#pragma once

#include "recording/recording.h"

typedef struct EsShortPaths EsShortPaths;

/* `recording` may be NULL, if the files come one by one. */
EsShortPaths *es_short_paths_new(const EsRecording *recording);
void es_short_paths_free(EsShortPaths *paths);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsShortPaths, es_short_paths_free)

/* The end of `path`, which is interned. If `paths` is NULL, it is all of it. */
const char *es_short_path(EsShortPaths *paths, const char *path);

/* The set of the paths that it has seen. */
GHashTable *es_short_paths_known(const EsShortPaths *paths);
