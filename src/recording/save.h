#pragma once

#include <stdio.h>

#include "recording/recording.h"

/* Writes the recording as one line of JSON. The caller checks `out` for errors. */
void es_recording_save(const EsRecording *recording, FILE *out);

/* For other writers of large JSON. */
void es_json_add_number(GString *text, guint64 number);
void es_json_add_string(GString *text, const char *string);
