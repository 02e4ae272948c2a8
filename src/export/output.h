/* Where reports go. A file is written under another name and renamed once its first report is
 * whole, so an older file survives any failure. Later reports of the same run are appended. */
#pragma once

#include "export/format.h"

typedef struct EsOutput EsOutput;

/* Finds all that can be found wrong before there is anything to write. */
EsOutput *es_output_open(const char *verb, const EsView *view, GError **error);

/* Applies the view to `recording`, which may change it, and writes it. */
gboolean es_output_write(EsOutput *output, EsRecording *recording, GError **error);

void es_output_free(EsOutput *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsOutput, es_output_free)
