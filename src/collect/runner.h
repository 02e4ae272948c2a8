/* Runs one collector from start to end: the target, signals, intervals and the exit status. */
#pragma once

#include "collect/collector.h"

/* --duration and --interval */
extern const EsOption es_timing_options[];

typedef gboolean (*EsReporter)(EsRecording *recording, void *context, GError **error);

/* Fails if the options do not name exactly one target. */
gboolean es_check_target(const char *verb, const EsOptions *options, GError **error);

/* Traces, and calls `report` after each interval and at the end. Returns the exit status, or -1. */
int es_run(const char *verb, const EsCollector *collector, const EsOptions *options,
           EsReporter report, void *context, GError **error);
