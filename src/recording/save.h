#pragma once

#include <stdio.h>

#include "recording/recording.h"

/* Writes the recording as one line of JSON. The caller checks `out` for errors. */
void es_recording_save(const EsRecording *recording, FILE *out);

/* Adds the keys for what is known of a service to the JSON object of its process. */
void es_service_save(const EsService *service, json_t *process);
