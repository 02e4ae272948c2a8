#include "recording/schema_trace.h"

const EsSchema es_trace_calls_schema = {
    .name = "calls",
    .rank = ES_TRACE_DURATION,
    .columns =
        {
            [ES_PROCESS_COLUMN] = {"process", ES_COLUMN_PROCESS},
            [ES_TRACE_START] = {"start_unix_ns", ES_COLUMN_NUMBER},
            [ES_TRACE_CALL] = {"id", ES_COLUMN_NUMBER},
            [ES_TRACE_THREAD] = {"thread", ES_COLUMN_TEXT},
            [ES_TRACE_TID] = {"tid", ES_COLUMN_NUMBER},
            [ES_TRACE_DEPTH] = {"depth", ES_COLUMN_NUMBER},
            [ES_TRACE_KIND] = {"kind", ES_COLUMN_TEXT},
            [ES_TRACE_NAME] = {"name", ES_COLUMN_TEXT},
            [ES_TRACE_MODULE] = {"module", ES_COLUMN_TEXT},
            [ES_TRACE_FILE] = {"file", ES_COLUMN_TEXT},
            [ES_TRACE_LINE] = {"line", ES_COLUMN_NUMBER},
            [ES_TRACE_REMARK] = {"remark", ES_COLUMN_TEXT},
            [ES_TRACE_COUNT] = {"count", ES_COLUMN_SUM},
            [ES_TRACE_DURATION] = {"duration_ns", ES_COLUMN_SUM},
        },
};
