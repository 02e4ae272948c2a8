#include "recording/columns.h"
#include "verbs/trace/trace.h"

// clang-format off
const EsSchema es_trace_calls_schema = {
    "calls", "Calls", "Each row is one call, or one line or exception within a call.",
    .rank = ES_TRACE_DURATION,
    .columns = {
        PROCESS,
        [ES_TRACE_START] = NUMBER("start_unix_ns", "Seconds", "When it began, since tracing did.",
            .sort_key = "start"),
        [ES_TRACE_CALL] = NUMBER("id", "ID", .traits = ES_COLUMN_MINOR),
        [ES_TRACE_THREAD] = TEXT("thread", "Thread"),
        [ES_TRACE_TID] = TID(NULL),
        [ES_TRACE_DEPTH] = NUMBER("depth", "Depth", "How many traced calls were below it."),
        [ES_TRACE_KIND] = TEXT("kind", "Kind"),
        [ES_TRACE_NAME] = TEXT("name", "Call"),
        [ES_TRACE_MODULE] = TEXT("module", "Module", .traits = ES_COLUMN_MINOR),
        [ES_TRACE_FILE] = TEXT("file", "File"),
        [ES_TRACE_LINE] = NUMBER("line", "Line"),
        [ES_TRACE_REMARK] = TEXT("remark", "Remark"),
        [ES_TRACE_TASK] = TEXT("task", "Task", "The asyncio task or the greenlet that it ran in.",
            .traits = ES_COLUMN_QUALIFIES),
        [ES_TRACE_LABEL] = TEXT("label", "Label", "The value of the ContextVar that --label names.",
            .traits = ES_COLUMN_QUALIFIES),
        [ES_TRACE_COUNT] = SUM("count", "Count", "Calls, and the lines and exceptions of --events.",
            "traced event{s}", .traits = ES_COLUMN_MINOR),
        [ES_TRACE_DURATION] = SUM("duration_ns", "Duration",
            "From entry to final exit; none if either was not seen.", .traits = ES_COLUMN_OVERLAPS),
    },
};
// clang-format on
