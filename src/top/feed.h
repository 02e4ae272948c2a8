/* One capture of `top`, and all that it has gathered of the processes that are in focus. */
#pragma once

#include "session/session.h"
#include "verbs/table.h"

/* What the tabs are narrowed to. With neither field set, they show every process. */
typedef struct {
    const char *service; /* interned */
    guint64 process;     /* an id; it comes with its service */
} EsFocus;

typedef struct {
    EsSession *session;
    EsFocus focus;
    gboolean per_process; /* the rows of `total` keep their process */
    guint max_rows;
    EsCapture *capture;  /* NULL once it has ended */
    EsRecording *total;  /* NULL before the first interval */
    GHashTable *members; /* the ids of the processes in focus, which stay after they have ended */
    GHashTable *runners; /* a function's frame -> the id of the latest process to be seen in it */
} EsFeed;

EsFeed *es_feed_new(EsSession *session, const EsVerb *verb, const EsTuning *tuning, EsFocus focus,
                    gboolean per_process, GError **error);
void es_feed_free(EsFeed *feed);

/* Adds the latest interval to `total`, and returns it. `last` ends the capture. */
EsRecording *es_feed_take(EsFeed *feed, gboolean last);
