/* Why two recordings may not be fit to compare. */
#pragma once

#include "export/diff/diff.h"

/* A GError, with its remedy, for each reason. `diff` is what es_diff() made of them. */
GPtrArray *es_diff_doubts(const EsRecording *before, const EsRecording *after,
                          const EsRecording *diff, const EsDiffConfig *config);

/* A warning that names the files whose source text differs between the recordings, or NULL. Their
 * lines may not correspond, but the totals can still be compared. */
char *es_diff_edits(const EsRecording *before, const EsRecording *after);
