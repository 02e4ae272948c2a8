/* What a format of timelines must implement, and the helpers that the formats share. */
#pragma once

#include "base/json.h"
#include "export/short_paths.h"
#include "export/streams/event.h"
#include "export/streams/stream.h"

struct EsTimeline {
    const EsTimelineFormat *format;
    EsStream *stream;    /* may be NULL in a format that has `open` */
    GError *error;       /* kept from a stream that has been closed */
    guint64 origin;      /* when tracing began, in nanoseconds since the Unix epoch */
    EsShortPaths *paths; /* NULL under --full-paths */
    guint64 events;
    gboolean begun;
    EsTimelineContent content;
    gboolean wants_usage;
    void *state; /* the format's own */
    GDestroyNotify free_state;
};

/* Each function appends whole lines to the stream's text. */
struct EsTimelineFormat {
    const char *name;
    const char *suffixes[3];
    void (*begin)(EsTimeline *timeline);
    /* Formats a subject once, for es_put_subject() to copy. */
    void (*describe)(EsTimeline *timeline, const EsSubject *subject, GString *text);
    void (*event)(EsTimeline *timeline, const EsEvent *event);
    void (*end)(EsTimeline *timeline, const EsRecording *recording);

    /* These are optional. A format with `open` opens its own output, and not the file of -o. */
    gboolean (*open)(EsTimeline *timeline, const char *output, GError **error);
    void (*process)(EsTimeline *timeline, const EsProcessInfo *process);
    void (*thread)(EsTimeline *timeline, const EsThread *thread);
};

extern const EsTimelineFormat es_text_timeline, es_jsonl_timeline, es_chrome_timeline,
    es_pfw_timeline;

static inline void es_put_subject(GString *text, const EsEvent *event)
{
    es_put_bytes(text, event->subject->written->str, event->subject->written->len);
}

/* Appends the JSON member "name", the raw text `between`, and then "module" and any "file". */
void es_put_names(GString *text, const EsSubject *subject, const char *between);

/* Appends how much was lost for each reason, as a JSON object. */
void es_put_loss(GString *text, const EsRecording *recording);
