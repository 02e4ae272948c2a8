/* The formats of `trace` that are written as events arrive, so that memory stays bounded. */
#pragma once

#include "base/spool.h"
#include "export/streams/event.h"
#include "export/view.h"

typedef struct EsTraceLog EsTraceLog;

typedef struct EsTraceLogFormat EsTraceLogFormat;

/* The format of this name or, with no name, for this path's suffix. NULL if it is none of these. */
const EsTraceLogFormat *es_trace_log_format(const char *name, const char *path);

/* Which events the timeline will be given. */
typedef struct {
    gboolean is_filtered; /* only those of some functions */
    gboolean only_slow;   /* only the ends of slow calls */
    gboolean has_details; /* also lines, exceptions or calls of C functions */
} EsTraceLogContent;

/* Finds all that can be found wrong before there is anything to write. */
EsTraceLog *es_trace_log_open(const EsTraceLogFormat *format, const EsView *view,
                              EsTraceLogContent content, GError **error);
void es_trace_log_free(EsTraceLog *timeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsTraceLog, es_trace_log_free)

/* Whether it shows the CPU time and memory of calls. */
gboolean es_trace_log_wants_usage(const EsTraceLog *timeline);

/* A process and a thread are introduced before their first moment, and a thread again when its name
 * changes. Times count from the start of `recording`. */
void es_trace_log_add_process(EsTraceLog *timeline, const EsRecording *recording,
                              const EsProcessInfo *process);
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
