/* The columns of es_trace_calls_schema. A row is one call, or one line or exception within a call.
 */
#pragma once

#include "recording/schema.h"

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
    ES_TRACE_COUNT, /* 1, unless a recording is merged with itself */
    ES_TRACE_DURATION,
};
