/* Why two recordings may not be fit to compare. */
#pragma once

#include "export/diff.h"

/* A GError, with its remedy, for each reason. `diff` is what es_diff() made of them. */
GPtrArray *es_diff_doubts(const EsRecording *before, const EsRecording *after,
                          const EsRecording *diff, const EsOptions *options);
