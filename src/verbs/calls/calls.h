/* `calls` counts and times each call of a Python function, by its caller. */
#pragma once

#include "sources/probes/probes.h"
#include "verbs/verb.h"

extern const EsVerb es_calls_verb;

typedef struct {
    EsConfig common;
    gboolean hist, no_time;
    guint64 slowest;
    const char *label;
} EsCallsConfig;

extern const EsSchema es_functions_schema;
enum {
    ES_FUNCTION_NAME = 1,
    ES_FUNCTION_FILE,
    ES_FUNCTION_LINE,
    ES_FUNCTION_CALLS,
    ES_FUNCTION_PRIMITIVE_CALLS,
    ES_FUNCTION_RESUMES,
    ES_FUNCTION_OPEN_AT_START,
    ES_FUNCTION_OPEN_AT_END,
    ES_FUNCTION_TOTAL,
    ES_FUNCTION_RUNNING,
    ES_FUNCTION_CUMULATIVE,
    ES_FUNCTION_SELF,
    ES_FUNCTION_MIN,
    ES_FUNCTION_MAX,
    ES_FUNCTION_HISTOGRAM,
    ES_FUNCTION_STRETCH,
};

/* An edge is a caller and a callee. */
extern const EsSchema es_edges_schema;
enum {
    ES_EDGE_CALLER_NAME = 1,
    ES_EDGE_CALLER_FILE,
    ES_EDGE_CALLER_LINE,
    ES_EDGE_NAME,
    ES_EDGE_FILE,
    ES_EDGE_LINE,
    ES_EDGE_CALLS,
    ES_EDGE_PRIMITIVE_CALLS,
    ES_EDGE_RUNNING,
    ES_EDGE_CUMULATIVE,
    ES_EDGE_SELF,
};

/* The same two under --no-time. They end before their first column of times. */
extern const EsSchema es_untimed_functions_schema, es_untimed_edges_schema;

/* The first two tables, whichever of those kinds they are. */
enum {
    ES_FUNCTIONS_TABLE,
    ES_EDGES_TABLE,
};

static inline gboolean es_calls_are_timed(const EsRecording *recording)
{
    return recording->contents == &es_calls_verb.contents;
}

/* The slowest calls, and the lines at which they were suspended. In both tables, the first columns
 * tell which call it is. */
extern const EsSchema es_slowest_schema, es_slowest_awaits_schema;
enum {
    ES_SLOW_NAME = 1,
    ES_SLOW_FILE,
    ES_SLOW_LINE,
    ES_SLOW_START,
    ES_SLOW_TID,
    ES_SLOW_THREAD,
    ES_SLOW_LABEL,
    ES_SLOW_REMARK,
    ES_SLOW_TOTAL,
    ES_SLOW_RUNNING,
    ES_SLOW_SUSPENDED,
    ES_SLOW_GIL_WAIT,
    ES_SLOW_GC,
    ES_SLOW_HAS_GIL,
};
enum {
    ES_SLOW_AWAIT_LINE = ES_SLOW_TID + 1,
    ES_SLOW_AWAIT_TIME,
    ES_SLOW_AWAIT_COUNT,
};

/* From collect.c, text.c and fold.c, for verb.c. */
extern const EsNeed es_calls_needs[];
const EsNeed *es_calls_choose_needs(const EsConfig *config);
void es_print_calls(const EsText *text);
void es_print_untimed_calls(const EsText *text);
void es_calls_fold(EsRecording *recording, EsAuthors *authors);

extern const EsFormat es_pstats_format, es_callgrind_format;
