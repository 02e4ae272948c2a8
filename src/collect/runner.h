/* Runs one collector from start to end: the target, signals, intervals and the exit status. */
#pragma once

#include "collect/session.h"

/* --duration and --interval */
extern const EsOption es_timing_options[];

typedef gboolean (*EsReporter)(EsRecording *recording, void *context, GError **error);

/* Fails if the options do not name exactly one target. */
gboolean es_check_target(const char *verb, const EsOptions *options, GError **error);

/* Traces, and calls `report` after each interval and at the end. Returns the exit status, or -1. */
int es_run(const char *verb, const EsCollector *collector, const EsOptions *options,
           EsReporter report, void *context, GError **error);

/* For a verb that runs more on the session than the one collector. */
typedef struct {
    /* Before any process is followed. finish() is called even if this fails. Both are optional. */
    gboolean (*prepare)(EsSession *session, void *context, GError **error);
    /* Optional: once tracing has begun. */
    gboolean (*start)(void *context, GError **error);
    /* Optional: asked after each event. By default, a run goes on while it has a target. */
    gboolean (*goes_on)(void *context, gboolean has_target);
    void (*finish)(void *context);
} EsRunHooks;

int es_run_with(const char *verb, const EsCollector *collector, const EsOptions *options,
                EsReporter report, const EsRunHooks *hooks, void *context, GError **error);
