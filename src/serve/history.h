/* The last minute of all that `serve` gathers. */
#pragma once

#include "recording/recording.h"

typedef struct EsHistory EsHistory;

EsHistory *es_history_new(guint max_rows);
void es_history_free(EsHistory *history);

void es_history_add(EsHistory *history, const EsRecording *recording);

/* All of it, with a part for each verb. */
EsRecording *es_history_recording(const EsHistory *history);
