#pragma once

#include "recording/recording.h"

/* What the recordings of a verb hold, or NULL if there is no such verb. */
typedef const EsContents *(*EsContentsFinder)(const char *verb);

/* Reads and merges every recording in the NULL-terminated files, of which there is at least one.
 * Nothing in them is trusted. With `part`, the result is of that verb, and only that part is taken
 * from a recording that has several. */
EsRecording *es_recording_load(const char *const *paths, EsContentsFinder find,
                               const EsContents *part, GError **error);
