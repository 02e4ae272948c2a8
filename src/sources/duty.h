/* --duty: runs another collector for part of the time, and estimates the rest. */
#pragma once

#include "session/source.h"

typedef struct {
    guint64 on_ns, period_ns; /* both 0 for "off": tracing all the time */
} EsDuty;

extern const EsOption es_duty_options[];

/* Reads --duty. */
gboolean es_duty_parse(const EsOptions *options, EsDuty *duty, GError **error);

/* A collector that runs `inner`, which must outlive it, as its tracer's --duty says. */
EsCollector es_duty_collector(const EsCollector *inner);
