/* The collector of `trace`. It fills the recording's table of calls, or streams to a timeline. */
#pragma once

#include "export/streams/timeline.h"
#include "sources/probes/probes.h"

/* --slower-than, --events and --event */
extern const EsOption es_trace_options[];

extern const EsCollector es_trace_collector;

/* A collector that writes to `timeline`, and leaves only processes and loss in the recording. For
 * g_free(). */
EsCollector *es_trace_collector_for(EsTraceLog *timeline);
