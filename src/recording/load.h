#pragma once

#include "recording/recording.h"

/* Reads and merges every recording in the NULL-terminated files, of which there is at least one.
 * Nothing in them is trusted. */
EsRecording *es_recording_load(char *const *paths, GError **error);
