/* `trace` gives each call of the chosen functions, as a row or as events in a timeline. */
#pragma once

#include "sources/probes/probes.h"
#include "verbs/verb.h"

extern const EsVerb es_trace_verb;

typedef struct {
    EsConfig common;
    guint64 slower_than_ns;
    gboolean all_events;
    EsTexts events; /* of es_event_kinds */
    const char *label;
    EsTimeline *timeline; /* where the events go instead of the table; or NULL */
} EsTraceConfig;

extern const EsSchema es_trace_calls_schema;
enum {
    ES_TRACE_START = 1,
    ES_TRACE_CALL,
    ES_TRACE_THREAD,
    ES_TRACE_TID,
    ES_TRACE_DEPTH,
    ES_TRACE_KIND,
    ES_TRACE_NAME,
    ES_TRACE_MODULE,
    ES_TRACE_FILE,
    ES_TRACE_LINE,
    ES_TRACE_REMARK,
    ES_TRACE_TASK,
    ES_TRACE_LABEL,
    ES_TRACE_COUNT, /* 1, unless a recording is merged with itself */
    ES_TRACE_DURATION,
};

/* From collect.c and text.c, for verb.c. */
extern const EsNeed es_trace_needs[];
void es_print_trace(const EsText *text);
extern const char *const es_event_kinds[];
