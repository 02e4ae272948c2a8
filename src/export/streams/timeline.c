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

static const EsTraceLogFormat *const formats[] = {&es_trace_log_text, &es_trace_log_jsonl,
                                                  &es_trace_log_chrome, &es_trace_log_pfw};

static gboolean has_suffix(const EsTraceLogFormat *format, const char *path)
{
    for (const char *const *suffix = format->suffixes; *suffix; suffix++)
        if (es_destination_has_suffix(path, *suffix))
            return TRUE;
    return FALSE;
}

const EsTraceLogFormat *es_trace_log_format(const char *name, const char *path)
{
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
        if (name ? strcmp(name, formats[i]->name) == 0 : path && has_suffix(formats[i], path))
            return formats[i];
    return NULL;
}

static gboolean start(EsTraceLog *timeline, const EsView *view, GError **error)
{
    if (view->is_repeated)
        return es_misuse(error, "leave -i out, or use --format json",
                         "%s is written as events arrive, and has no intervals",
                         timeline->format->name);
    if (timeline->format->open)
        return timeline->format->open(timeline, view->output, error);
    timeline->stream = es_stream_open(view->output, error);
    return timeline->stream != NULL;
}

EsTraceLog *es_trace_log_open(const EsTraceLogFormat *format, const EsView *view,
                              EsTraceLogContent content, GError **error)
{
    g_autoptr(EsTraceLog) timeline = g_new0(EsTraceLog, 1);
    timeline->format = format;
    timeline->paths = view->full_paths ? NULL : es_short_paths_new(NULL);
    timeline->content = content;
    return start(timeline, view, error) ? g_steal_pointer(&timeline) : NULL;
}

void es_trace_log_free(EsTraceLog *timeline)
{
    g_clear_pointer(&timeline->stream, es_stream_free);
    g_clear_pointer(&timeline->paths, es_short_paths_free);
    g_clear_error(&timeline->error);
    if (timeline->state)
        timeline->free_state(timeline->state);
    g_free(timeline);
}

gboolean es_trace_log_wants_usage(const EsTraceLog *timeline)
{
    return timeline->wants_usage;
}

static void begin(EsTraceLog *timeline, const EsRecording *recording)
{
    timeline->origin = recording->start_unix_ns;
    if (!timeline->begun)
        timeline->format->begin(timeline);
    timeline->begun = TRUE;
}

void es_trace_log_add_process(EsTraceLog *timeline, const EsRecording *recording,
                              const EsProcessInfo *process)
{
    begin(timeline, recording);
    if (timeline->format->process)
        timeline->format->process(timeline, process);
}

void es_trace_log_add_thread(EsTraceLog *timeline, const EsThread *thread)
{
    if (timeline->format->thread)
        timeline->format->thread(timeline, thread);
}

void es_trace_log_add(EsTraceLog *timeline, const EsMoment *moment)
{
    EsSubject *subject = moment->subject;
    if (subject && !subject->written) {
        subject->written = g_string_new(NULL);
        timeline->format->describe(timeline, subject, subject->written);
    }
    timeline->moments++;
    timeline->format->moment(timeline, moment);
    if (timeline->stream && timeline->stream->text->len >= FLUSH_BYTES)
        es_stream_flush(timeline->stream);
}

void es_trace_log_flush(EsTraceLog *timeline)
{
    if (timeline->stream)
        es_stream_flush(timeline->stream);
}

EsSpool *es_trace_log_spool(const EsTraceLog *timeline)
{
    return timeline->stream ? timeline->stream->spool : NULL;
}

gboolean es_trace_log_is_full(const EsTraceLog *timeline)
{
    return es_spool_backlog(es_trace_log_spool(timeline)) > MAX_UNREAD_BYTES;
}

gboolean es_trace_log_check(const EsTraceLog *timeline, GError **error)
{
    return !timeline->stream || es_stream_check(timeline->stream, error);
}

gboolean es_trace_log_has_failed(const EsTraceLog *timeline)
{
    return timeline->error || (timeline->stream && timeline->stream->failure);
}

gboolean es_trace_log_finish(EsTraceLog *timeline, const EsRecording *recording, GError **error)
{
    begin(timeline, recording);
    timeline->format->end(timeline, recording);
    if (timeline->error) {
        g_propagate_error(error, g_steal_pointer(&timeline->error));
        return FALSE;
    }
    if (timeline->stream && !es_stream_finish(timeline->stream, error))
        return FALSE;
    if (timeline->format != &es_trace_log_text || !timeline->stream || timeline->stream->is_ours)
        es_print_loss(recording, "evalsnoop: warning: lost ", stderr);
    if (!timeline->moments && timeline->content.is_filtered)
        es_say("no call was traced; -f covers the whole qualified name, so try '*name*'");
    return TRUE;
}
