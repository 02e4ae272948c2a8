/* One run from start to end: the target, signals, intervals and the exit status. */
#pragma once

#include "base/spool.h"
#include "session/session.h"

typedef struct {
    const char *name; /* of the command, for messages */
    EsScope scope;
    guint64 duration_ns, interval_ns; /* 0 for none */
    /* The EsPlans of the capture that is reported. NULL for a front end, which starts captures of
     * its own, and says here whether those will attach to probes. */
    GPtrArray *plans;
    gboolean will_attach;
} EsRun;

/* What the caller does at each stage. A run with plans needs `report`; the rest are optional. */
typedef struct {
    /* Before any process is followed. */
    gboolean (*prepare)(EsSession *session, void *context, GError **error);
    /* Once tracing has begun. */
    gboolean (*start)(void *context, GError **error);
    /* After each interval and at the end, with what es_capture_take() gives. */
    gboolean (*report)(EsRecording *whole, void *context, GError **error);
    /* Asked after each event. By default, a run goes on while it has a target. */
    gboolean (*goes_on)(void *context, gboolean has_target);
    /* Before the session ends, even if prepare() failed. */
    void (*finish)(void *context);
    /* Where reports wait for their reader. A run ends when it fails, and not before it is empty. */
    EsSpool *output;
    /* Once it is empty: fails if a write did. */
    gboolean (*check_output)(void *context, GError **error);
} EsRunHooks;

/* Returns the exit status, or -1. A failure that comes once tracing is being set up is printed
 * here, and gives its status. */
int es_run(const EsRun *request, const EsRunHooks *hooks, void *context, GError **error);
