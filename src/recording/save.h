#pragma once

#include <stdio.h>

#include "recording/recording.h"

/* Writes the recording as one line of JSON. The caller checks `out` for errors. */
void es_recording_save(const EsRecording *recording, FILE *out);
