/* What a timeline's format implements, and what it may use. */
#pragma once

#include "base/json.h"
#include "export/short_paths.h"
#include "export/streams/stream.h"
#include "export/streams/timeline.h"

typedef struct EsTraceLogFormat EsTraceLogFormat;

struct EsTraceLog {
    const EsTraceLogFormat *format;
    EsStream *stream;    /* may be NULL in a format that has `open` */
    GError *error;       /* from a stream that is gone */
    guint64 origin;      /* when tracing began, in nanoseconds since the Unix epoch */
    EsShortPaths *paths; /* NULL under --full-paths */
    guint64 moments;
    gboolean begun;
    gboolean is_filtered; /* by -f */
    gboolean wants_usage;
    void *state; /* the format's own */
    GDestroyNotify free_state;
};

/* Each function appends whole lines to the stream's text. */
struct EsTraceLogFormat {
    const char *name;
    const char *suffixes[3];
    void (*begin)(EsTraceLog *timeline);
    void (*describe)(EsTraceLog *timeline, const EsSubject *subject,
                     GString *text); /* fills its `written` */
    void (*moment)(EsTraceLog *timeline, const EsMoment *moment);
    void (*end)(EsTraceLog *timeline, const EsRecording *recording);

    /* These are optional. `open` takes the place of opening the stream that -o names. */
    gboolean (*open)(EsTraceLog *timeline, const EsOptions *options, GError **error);
    void (*process)(EsTraceLog *timeline, const EsProcessInfo *process);
    void (*thread)(EsTraceLog *timeline, const EsThread *thread);
};

extern const EsTraceLogFormat es_trace_log_text, es_trace_log_jsonl, es_trace_log_chrome,
    es_trace_log_pfw;

static inline void es_put_subject(GString *text, const EsMoment *moment)
{
    es_put_bytes(text, moment->subject->written->str, moment->subject->written->len);
}

/* The JSON members "name", then `between`, then "module" and any "file". */
void es_put_names(GString *text, const EsSubject *subject, const char *between);

/* The recording's loss, as a JSON object. */
void es_put_loss(GString *text, const EsRecording *recording);
