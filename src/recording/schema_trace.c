#include "recording/schema.h"

const EsSchema es_trace_calls_schema = {
    .name = "calls",
    .rank = 2,
    .columns =
        {
            [ES_PROCESS_COLUMN] = {"process", ES_COLUMN_PROCESS},
            [1] = {"name", ES_COLUMN_TEXT},
            [2] = {"duration_ns", ES_COLUMN_SUM},
        },
};
