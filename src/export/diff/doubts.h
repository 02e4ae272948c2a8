/* Why two recordings may not be fit to compare. */
#pragma once

#include "export/diff/diff.h"

/* A GError, with its remedy, for each reason. `diff` is what es_diff() made of them. */
GPtrArray *es_diff_doubts(const EsRecording *before, const EsRecording *after,
                          const EsRecording *diff, const EsDiffConfig *config);

/* A warning that names the files whose counted lines are of different texts, or NULL. The totals
 * can still be compared. */
char *es_diff_edits(const EsRecording *before, const EsRecording *after);
