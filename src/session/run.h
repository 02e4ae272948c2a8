/* Runs one collector from start to end: the target, signals, intervals and the exit status. */
#pragma once

#include "base/spool.h"
#include "session/session.h"

/* --duration and --interval */
extern const EsOption es_timing_options[];

typedef gboolean (*EsReporter)(EsRecording *recording, void *context, GError **error);

/* Fails if the options do not name exactly one target. */
gboolean es_check_target(const char *verb, const EsOptions *options, GError **error);

/* For a verb that does more than report. Each is optional. */
typedef struct {
    /* Once the collector is open. The recording is empty, but has its start. */
    void (*opened)(const EsRecording *recording, void *context);
    /* Before any process is followed. */
    gboolean (*prepare)(EsSession *session, void *context, GError **error);
    /* Once tracing has begun. */
    gboolean (*start)(void *context, GError **error);
    /* Asked after each event. By default, a run goes on while it has a target. */
    gboolean (*goes_on)(void *context, gboolean has_target);
    /* Before the session ends, even if prepare() failed. */
    void (*finish)(void *context);
    /* Where reports wait for their reader. A run ends when it fails, and not before it is empty. */
    EsSpool *output;
    /* Once it is empty: fails if a write did. */
    gboolean (*check_output)(void *context, GError **error);
} EsRunHooks;

/* Traces, and calls `report` after each interval and at the end. Returns the exit status, or -1.
 * A failure that comes once tracing is being set up is printed here, and gives its status. */
int es_run(const char *verb, const EsCollector *collector, const EsOptions *options,
           EsReporter report, const EsRunHooks *hooks, void *context, GError **error);
