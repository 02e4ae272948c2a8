/* The last minute of all that `serve` gathers, for its page. It is kept in slices of ten seconds,
 * so that the oldest can be dropped. */
#pragma once

#include "recording/recording.h"

/* The caller sets `max_rows`, and zeroes the rest. */
typedef struct {
    guint max_rows;
    GQueue slices; /* EsRecording, the newest last */
    guint64 slice_began_ns;
} EsHistory;

void es_history_clear(EsHistory *history);
void es_history_add(EsHistory *history, const EsRecording *recording);

/* All of it, with a part for each verb. */
EsRecording *es_history_recording(const EsHistory *history);
