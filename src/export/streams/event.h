/* The events that a timeline is made of. The `trace` verb, which makes them, promises that every
 * call has one CALL and one RETURN, and that every slice that begins also ends, whatever was lost.
 * So a format only writes, and need not pair or repair anything. */
#pragma once

#include <glib.h>

#include "base/units.h"

typedef struct EsTimeline EsTimeline; /* see timeline.h */
typedef struct EsTimelineFormat EsTimelineFormat;

/* Which events the timeline will be given. */
typedef struct {
    gboolean is_filtered; /* only those of some functions */
    gboolean only_slow;   /* only the ends of slow calls */
    gboolean has_details; /* also lines, exceptions or calls of C functions */
} EsTimelineContent;

typedef enum {
    ES_EVENT_CALL,
    ES_EVENT_YIELD,
    ES_EVENT_RESUME,
    ES_EVENT_RETURN,
    ES_EVENT_LINE,
    ES_EVENT_EXCEPTION,
    ES_EVENT_GAP, /* events were lost just before */
} EsEventKind;

typedef enum {
    ES_CALLEE_FUNCTION,
    ES_CALLEE_GENERATOR,
    ES_CALLEE_COROUTINE,
    ES_CALLEE_C,
} EsCallee;

/* Whether an event was seen or, if it was made up to complete a call, why it was not. */
typedef enum {
    ES_SEEN,
    ES_UNSEEN_BEFORE, /* it came before tracing began */
    ES_UNSEEN_LOST,
    ES_UNSEEN_OPEN, /* it had not come when tracing or the process ended */
} EsUnseen;

extern const char *const es_callee_names[];
extern const char *const es_unseen_names[];

/* A function or an exception's type. Texts are interned. */
typedef struct {
    const char *name;
    const char *file; /* "" unless it is a Python function */
    const char *module;
    guint line;
    GString *written; /* as the format writes it; made on first use */
} EsSubject;

typedef struct {
    guint pid, tid;
    const char *name; /* interned */
} EsThread;

/* An asyncio task or a greenlet. */
typedef struct {
    guint32 id; /* of 30 bits; 0 for none */
    char *name; /* a GRefString; NULL if it is not known */
} EsTaskTrack;

/* Times are nanoseconds since the Unix epoch. A slice is a stretch for which a call is on the stack
 * of its thread: a function has one, and a generator one more for each resume. */
typedef struct {
    EsEventKind kind;
    EsUnseen unseen;
    guint64 time;
    const EsThread *thread;
    EsTaskTrack task;
    const char *label; /* of a YIELD or a RETURN; may be NULL */
    EsSubject *subject;
    guint depth;
    guint line;   /* of a LINE or an EXCEPTION */
    guint64 lost; /* events, in a GAP */

    guint64 call; /* unique in the timeline; 0 for an EXCEPTION in a call that is not known yet */
    EsCallee callee;
    EsUnseen entry; /* whether the start of the call was seen */
    guint64 began;
    guint64 slice_began; /* of the slice that this begins or ends; 0 if there is none */
    gboolean slice_unseen;
    gboolean only_slow; /* CALL and RETURN come together, and nothing between them is known */
    gboolean raised;

    /* In a RETURN, if usage was asked for and is known. Both are of the whole process. */
    guint64 user_cpu_ns;
    guint64 resident_bytes;
} EsEvent;

/* Whether a RETURN knows how long its call took. */
static inline gboolean es_event_is_timed(const EsEvent *event)
{
    return !event->unseen && event->entry != ES_UNSEEN_BEFORE;
}

/* Whether the call needs a track of its own, because it does not nest with those of its thread. */
static inline gboolean es_event_is_async(const EsEvent *event)
{
    return event->callee == ES_CALLEE_COROUTINE ||
           (event->callee == ES_CALLEE_GENERATOR && event->only_slow);
}
