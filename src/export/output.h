/* Where reports go. A file is written under another name and renamed once its first report is
 * whole, so an older file survives any failure. Later reports of the same run are appended. */
#pragma once

#include "base/spool.h"
#include "export/view.h"

typedef struct EsOutput EsOutput;

/* Finds all that can be found wrong before there is anything to write. */
EsOutput *es_output_open(const EsView *view, GError **error);

/* From now on a write does not wait for the reader. Returns the spool that the caller must see
 * emptied, or NULL if there is no need for one. */
EsSpool *es_output_spool(EsOutput *output);

/* Fails if the spool could not write all that it was given. */
gboolean es_output_check(const EsOutput *output, GError **error);

/* Applies the view to `recording`, which may change it, and writes it. */
gboolean es_output_write(EsOutput *output, EsRecording *recording, GError **error);

void es_output_free(EsOutput *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsOutput, es_output_free)
