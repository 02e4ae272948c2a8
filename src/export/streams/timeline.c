#include "export/streams/timeline.h"

#include <string.h>

#include "base/error.h"
#include "export/destination.h"
#include "export/notes.h"
#include "export/streams/writer.h"

enum {
    FLUSH_BYTES = 1 << 16,
    MAX_UNREAD_BYTES = 64 << 20, /* about what the events in a full ring buffer come to */
};

const char *const es_callee_names[] = {"function", "generator", "coroutine", "c"};
const char *const es_unseen_names[] = {"", "before", "lost", "open"};

static const EsTimelineFormat *const formats[] = {&es_text_timeline, &es_jsonl_timeline,
                                                  &es_chrome_timeline, &es_pfw_timeline};

static gboolean has_suffix(const EsTimelineFormat *format, const char *path)
{
    for (const char *const *suffix = format->suffixes; *suffix; suffix++)
        if (es_destination_has_suffix(path, *suffix))
            return TRUE;
    return FALSE;
}

const EsTimelineFormat *es_timeline_format(const char *name, const char *path)
{
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
        if (name ? strcmp(name, formats[i]->name) == 0 : path && has_suffix(formats[i], path))
            return formats[i];
    return NULL;
}

EsTimeline *es_timeline_open(const EsTimelineFormat *format, const EsView *view,
                             EsTimelineContent content, GError **error)
{
    if (view->is_repeated) {
        es_set_error(error, ES_ERROR_USAGE, "leave -i out, or use --format json",
                     "%s is written as events arrive, and has no intervals", format->name);
        return NULL;
    }
    g_autoptr(EsTimeline) timeline = g_new0(EsTimeline, 1);
    timeline->format = format;
    timeline->paths = view->full_paths ? NULL : es_short_paths_new(NULL);
    timeline->content = content;
    gboolean is_open = format->open
                           ? format->open(timeline, view->output, error)
                           : (timeline->stream = es_stream_open(view->output, error)) != NULL;
    return is_open ? g_steal_pointer(&timeline) : NULL;
}

void es_timeline_free(EsTimeline *timeline)
{
    g_clear_pointer(&timeline->stream, es_stream_free);
    g_clear_pointer(&timeline->paths, es_short_paths_free);
    g_clear_error(&timeline->error);
    if (timeline->state)
        timeline->free_state(timeline->state);
    g_free(timeline);
}

gboolean es_timeline_wants_usage(const EsTimeline *timeline)
{
    return timeline->wants_usage;
}

static void begin(EsTimeline *timeline, const EsRecording *recording)
{
    timeline->origin = recording->start_unix_ns;
    if (!timeline->begun)
        timeline->format->begin(timeline);
    timeline->begun = TRUE;
}

void es_timeline_add_process(EsTimeline *timeline, const EsRecording *recording,
                             const EsProcessInfo *process)
{
    begin(timeline, recording);
    if (timeline->format->process)
        timeline->format->process(timeline, process);
}

void es_timeline_add_thread(EsTimeline *timeline, const EsThread *thread)
{
    if (timeline->format->thread)
        timeline->format->thread(timeline, thread);
}

void es_timeline_add(EsTimeline *timeline, const EsEvent *event)
{
    EsSubject *subject = event->subject;
    if (subject && !subject->written) {
        subject->written = g_string_new(NULL);
        timeline->format->describe(timeline, subject, subject->written);
    }
    timeline->events++;
    timeline->format->event(timeline, event);
    if (timeline->stream && timeline->stream->text->len >= FLUSH_BYTES)
        es_stream_flush(timeline->stream);
}

void es_timeline_flush(EsTimeline *timeline)
{
    if (timeline->stream)
        es_stream_flush(timeline->stream);
}

EsSpool *es_timeline_spool(const EsTimeline *timeline)
{
    return timeline->stream ? timeline->stream->spool : NULL;
}

gboolean es_timeline_is_full(const EsTimeline *timeline)
{
    return es_spool_backlog(es_timeline_spool(timeline)) > MAX_UNREAD_BYTES;
}

gboolean es_timeline_check(const EsTimeline *timeline, GError **error)
{
    return !timeline->stream || es_stream_check(timeline->stream, error);
}

gboolean es_timeline_has_failed(const EsTimeline *timeline)
{
    return timeline->error || (timeline->stream && timeline->stream->failure);
}

gboolean es_timeline_finish(EsTimeline *timeline, const EsRecording *recording, GError **error)
{
    begin(timeline, recording);
    timeline->format->end(timeline, recording);
    if (timeline->error) {
        g_propagate_error(error, g_steal_pointer(&timeline->error));
        return FALSE;
    }
    if (timeline->stream && !es_stream_finish(timeline->stream, error))
        return FALSE;
    if (timeline->format != &es_text_timeline || !timeline->stream || timeline->stream->is_ours)
        es_print_loss(recording, "evalsnoop: warning: lost ", stderr);
    if (!timeline->events && timeline->content.is_filtered)
        es_say("no call was traced; -f covers the whole qualified name, so try '*name*'");
    return TRUE;
}
