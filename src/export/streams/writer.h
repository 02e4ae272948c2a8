/* What a timeline's format implements, and what it may use. */
#pragma once

#include <string.h>

#include "export/short_paths.h"
#include "export/streams/stream.h"
#include "export/streams/timeline.h"

struct EsTraceLog {
    const EsTraceLogFormat *format;
    EsStream *stream;    /* may be NULL in a format that has `open` */
    GError *error;       /* from a stream that is gone */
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
    void (*describe)(EsTraceLog *timeline, const EsSubject *subject,
                     GString *text); /* fills its `written` */
    void (*moment)(EsTraceLog *timeline, const EsMoment *moment);
    void (*end)(EsTraceLog *timeline, const EsRecording *recording);

    /* These are optional. `open` takes the place of opening the stream that -o names. */
    gboolean (*open)(EsTraceLog *timeline, const char *output, GError **error);
    void (*process)(EsTraceLog *timeline, const EsProcessInfo *process);
    void (*thread)(EsTraceLog *timeline, const EsThread *thread);
};

extern const EsTraceLogFormat es_trace_log_text, es_trace_log_jsonl, es_trace_log_chrome,
    es_trace_log_pfw;

/* These run ten million times a second: too often for printf() or GLib's own appending. */

static inline GString *es_put_bytes(GString *text, const char *bytes, gsize size)
{
    if (G_UNLIKELY(text->len + size >= text->allocated_len))
        return g_string_append_len(text, bytes, size);
    memcpy(text->str + text->len, bytes, size);
    text->str[text->len += size] = '\0';
    return text;
}

#define es_put(text, literal) es_put_bytes(text, "" literal, sizeof(literal) - 1)

static inline GString *es_put_word(GString *text, const char *word)
{
    return es_put_bytes(text, word, strlen(word));
}

static inline void es_put_subject(GString *text, const EsMoment *moment)
{
    es_put_bytes(text, moment->subject->written->str, moment->subject->written->len);
}

/* `number` with its last `decimals` digits after a point, padded on the left to `width`. */
static inline void es_put_fixed(GString *text, guint64 number, guint decimals, guint width)
{
    char digits[48], *end = digits + sizeof digits, *at = end;
    for (guint i = 0; i < decimals; i++, number /= 10)
        *--at = (char)('0' + number % 10);
    if (decimals)
        *--at = '.';
    do
        *--at = (char)('0' + number % 10);
    while (number /= 10);
    while (end - at < width)
        *--at = ' ';
    es_put_bytes(text, at, end - at);
}

static inline void es_put_number(GString *text, guint64 number)
{
    es_put_fixed(text, number, 0, 0);
}

/* A JSON string that is also safe for a terminal. */
void es_put_string(GString *text, const char *string);

/* The JSON members "name", then `between`, then "module" and any "file". */
void es_put_names(GString *text, const EsSubject *subject, const char *between);

/* The recording's loss, as a JSON object. */
void es_put_loss(GString *text, const EsRecording *recording);
