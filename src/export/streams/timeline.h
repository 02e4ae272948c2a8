/* The formats of `trace` that are written as events arrive, so that memory stays bounded. */
#pragma once

#include "base/options.h"
#include "base/spool.h"
#include "export/streams/event.h"
#include "recording/recording.h"

typedef struct EsTraceLog EsTraceLog;

/* --format */
extern const EsOption es_trace_log_options[];

/* Whether the options ask for one of these formats, and not for one that shows a recording. */
gboolean es_trace_log_is_chosen(const EsOptions *options);

/* Finds all that can be found wrong before there is anything to write. */
EsTraceLog *es_trace_log_open(const EsOptions *options, GError **error);
void es_trace_log_free(EsTraceLog *timeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsTraceLog, es_trace_log_free)

/* Before anything is added: the start of the recording, from which its times count. */
void es_trace_log_set_origin(EsTraceLog *timeline, guint64 unix_ns);

/* Whether it shows the CPU time and memory of calls. */
gboolean es_trace_log_wants_usage(const EsTraceLog *timeline);

/* A process and a thread are introduced before their first moment, and a thread again when its name
 * changes. */
void es_trace_log_add_process(EsTraceLog *timeline, const EsProcessInfo *process);
void es_trace_log_add_thread(EsTraceLog *timeline, const EsThread *thread);
void es_trace_log_add(EsTraceLog *timeline, const EsMoment *moment);

void es_trace_log_flush(EsTraceLog *timeline);

/* Where the output waits for its reader, or NULL. */
EsSpool *es_trace_log_spool(const EsTraceLog *timeline);

/* Whether so much is unread that further events must be dropped, and counted as lost. */
gboolean es_trace_log_is_full(const EsTraceLog *timeline);

/* Fails if the spool could not write all that it was given. */
gboolean es_trace_log_check(const EsTraceLog *timeline, GError **error);

/* Whether a write has failed. es_trace_log_finish() says why. */
gboolean es_trace_log_has_failed(const EsTraceLog *timeline);

/* Ends the output with the loss that `recording` has counted. */
gboolean es_trace_log_finish(EsTraceLog *timeline, const EsRecording *recording, GError **error);
