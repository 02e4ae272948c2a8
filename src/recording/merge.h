/* Adds up recordings in memory, as `top`, `serve` and --duty do. load.c merges those in files. */
#pragma once

#include "recording/recording.h"

/* Adds the rows of `from`, with their sums and histograms multiplied by `scale`. Fractions are
 * rounded at random, so that they add up to the right total. The events of rows beyond `max_rows`
 * are counted as lost. */
void es_recording_add_rows(EsRecording *into, const EsTable *from, double scale, guint max_rows);

void es_recording_add_loss(EsRecording *into, const EsRecording *from);

/* Adds the loss, the time, and up to `max_processes` processes: all but the rows. */
void es_recording_add_header(EsRecording *into, const EsRecording *from, guint max_processes);

/* Adds the header and the rows of a later recording of the same verb. Parts are not merged. */
void es_recording_merge(EsRecording *into, const EsRecording *from, guint max_rows);
