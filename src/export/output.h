/* Where reports go. A file is first written as a draft under another name, and is renamed once its
 * first report is whole, so an older file survives any failure. Later reports are appended. */
#pragma once

#include "base/spool.h"
#include "export/view.h"

typedef struct EsOutput EsOutput;

/* Checks the destination now, so that a bad one fails before the run and not after it. */
EsOutput *es_output_open(const EsView *view, GError **error);

/* Makes later writes queue their bytes and not wait for the reader. Returns the queue, which the
 * caller must wait on before it exits, or NULL if the output is a file and needs none. */
EsSpool *es_output_spool(EsOutput *output);

/* Fails if the spool could not write all that it was given. */
gboolean es_output_check(const EsOutput *output, GError **error);

/* Applies the view to `recording`, which may change it, and writes it. */
gboolean es_output_write(EsOutput *output, EsRecording *recording, GError **error);

void es_output_free(EsOutput *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsOutput, es_output_free)
