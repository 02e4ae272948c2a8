/* A timeline is the output of `trace` that is written as events arrive, so memory stays bounded. */
#pragma once

#include "base/spool.h"
#include "export/streams/event.h"
#include "export/view.h"

/* The format of this name or, with no name, for this path's suffix. NULL if it is none of these. */
const EsTimelineFormat *es_timeline_format(const char *name, const char *path);

/* Checks the options and the destination now, so that bad ones fail before the run. */
EsTimeline *es_timeline_open(const EsTimelineFormat *format, const EsView *view,
                             EsTimelineContent content, GError **error);
void es_timeline_free(EsTimeline *timeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsTimeline, es_timeline_free)

/* Whether it shows the CPU time and memory of calls. */
gboolean es_timeline_wants_usage(const EsTimeline *timeline);

/* A process and a thread are introduced before their first event, and a thread again when its name
 * changes. Times count from the start of `recording`. */
void es_timeline_add_process(EsTimeline *timeline, const EsRecording *recording,
                             const EsProcessInfo *process);
void es_timeline_add_thread(EsTimeline *timeline, const EsThread *thread);
void es_timeline_add(EsTimeline *timeline, const EsEvent *event);

void es_timeline_flush(EsTimeline *timeline);

/* The queue in which output waits for a slow reader, or NULL if there is none. */
EsSpool *es_timeline_spool(const EsTimeline *timeline);

/* Whether so much is unread that further events must be dropped, and counted as lost. */
gboolean es_timeline_is_full(const EsTimeline *timeline);

/* Fails if the spool could not write all that it was given. */
gboolean es_timeline_check(const EsTimeline *timeline, GError **error);

/* Whether a write has failed. es_timeline_finish() says why. */
gboolean es_timeline_has_failed(const EsTimeline *timeline);

/* Ends the output with the loss that `recording` has counted. */
gboolean es_timeline_finish(EsTimeline *timeline, const EsRecording *recording, GError **error);
