/* What a format for streams of events must implement, and the helpers that the formats share. */
#pragma once

#include "base/json.h"
#include "export/short_paths.h"
#include "export/streams/stream.h"
#include "export/streams/timeline.h"

struct EsTraceLog {
    const EsTraceLogFormat *format;
    EsStream *stream;    /* may be NULL in a format that has `open` */
    GError *error;       /* kept from a stream that has been closed */
    guint64 origin;      /* when tracing began, in nanoseconds since the Unix epoch */
    EsShortPaths *paths; /* NULL under --full-paths */
    guint64 moments;
    gboolean begun;
    EsTraceLogContent content;
    gboolean wants_usage;
    void *state; /* the format's own */
    GDestroyNotify free_state;
};

/* Each function appends whole lines to the stream's text. */
struct EsTraceLogFormat {
    const char *name;
    const char *suffixes[3];
    void (*begin)(EsTraceLog *timeline);
    /* Formats a subject once, for es_put_subject() to copy. */
    void (*describe)(EsTraceLog *timeline, const EsSubject *subject, GString *text);
    void (*moment)(EsTraceLog *timeline, const EsMoment *moment);
    void (*end)(EsTraceLog *timeline, const EsRecording *recording);

    /* These are optional. A format with `open` opens its own output, and not the file of -o. */
    gboolean (*open)(EsTraceLog *timeline, const char *output, GError **error);
    void (*process)(EsTraceLog *timeline, const EsProcessInfo *process);
    void (*thread)(EsTraceLog *timeline, const EsThread *thread);
};

extern const EsTraceLogFormat es_trace_log_text, es_trace_log_jsonl, es_trace_log_chrome,
    es_trace_log_pfw;

static inline void es_put_subject(GString *text, const EsMoment *moment)
{
    es_put_bytes(text, moment->subject->written->str, moment->subject->written->len);
}

/* Appends the JSON member "name", the raw text `between`, and then "module" and any "file". */
void es_put_names(GString *text, const EsSubject *subject, const char *between);

/* Appends how much was lost for each reason, as a JSON object. */
void es_put_loss(GString *text, const EsRecording *recording);
