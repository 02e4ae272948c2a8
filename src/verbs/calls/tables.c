#include "recording/columns.h"
#include "verbs/calls/calls.h"

// clang-format off
const EsSchema es_functions_schema = {
    "functions", "Functions", "Each call of a Python function, timed by the wall clock.",
    .rank = ES_FUNCTION_TOTAL, .profile_weight = ES_FUNCTION_SELF, .names_matches = TRUE,
    .columns = {
        PROCESS,
        [ES_FUNCTION_NAME] = TEXT("name", "Function"),
        [ES_FUNCTION_FILE] = TEXT("file", "File"),
        [ES_FUNCTION_LINE] = NUMBER("line", "Line"),
        [ES_FUNCTION_CALLS] = SUM("calls", "Calls",
            "Calls that began and ended while tracing. All times are of these.", "call{s}"),
        [ES_FUNCTION_PRIMITIVE_CALLS] = SUM("primitive_calls", "Primitive calls",
            "The calls that were not recursive.", .traits = ES_COLUMN_MINOR),
        [ES_FUNCTION_RESUMES] = SUM("resumes", "Resumes",
            "How often a generator or coroutine was resumed.", .traits = ES_COLUMN_MINOR),
        [ES_FUNCTION_OPEN_AT_START] = SUM("open_at_start", "Open at start",
            "Calls that were under way when tracing began.", .traits = ES_COLUMN_MINOR),
        [ES_FUNCTION_OPEN_AT_END] = SUM("open_at_end", "Open at end",
            "Calls that had not ended when tracing did.", .traits = ES_COLUMN_MINOR),
        [ES_FUNCTION_TOTAL] = SUM("total_ns", "Total",
            "The sum of its latencies, from entry to final exit. It includes callees and time "
            "suspended, and counts a recursive call again.", .traits = ES_COLUMN_OVERLAPS),
        [ES_FUNCTION_RUNNING] = SUM("running_ns", "Running",
            "Total, less the time spent suspended or switched out.",
            .traits = ES_COLUMN_OVERLAPS | ES_COLUMN_MINOR),
        [ES_FUNCTION_CUMULATIVE] = SUM("cumulative_ns", "Cumulative",
            "Its running time with all that it called. Recursion counts once.",
            .traits = ES_COLUMN_OVERLAPS),
        [ES_FUNCTION_SELF] = SUM("self_ns", "Self",
            "Running time, less that of the traced calls made meanwhile.",
            "inside traced functions"),
        LATENCIES(ES_FUNCTION_MIN, "call"),
    },
};

const EsSchema es_edges_schema = {
    "edges", "Callers and callees", "The figures of each function under each of its callers.",
    .rank = ES_EDGE_CUMULATIVE,
    .columns = {
        PROCESS,
        [ES_EDGE_CALLER_NAME] = TEXT("caller_name", "Caller"),
        [ES_EDGE_CALLER_FILE] = TEXT("caller_file", "Caller's file"),
        [ES_EDGE_CALLER_LINE] = NUMBER("caller_line", "Caller's line"),
        [ES_EDGE_NAME] = TEXT("name", "Callee"),
        [ES_EDGE_FILE] = TEXT("file", "File"),
        [ES_EDGE_LINE] = NUMBER("line", "Line"),
        [ES_EDGE_CALLS] = SUM("calls", "Calls", "Calls of the callee from this caller."),
        [ES_EDGE_PRIMITIVE_CALLS] = SUM("primitive_calls", "Primitive calls",
            "Those made while this pair was not on the stack already.", .traits = ES_COLUMN_MINOR),
        [ES_EDGE_RUNNING] = SUM("running_ns", "Running",
            "The running time of those calls. A recursive call counts again.",
            .traits = ES_COLUMN_OVERLAPS | ES_COLUMN_MINOR),
        [ES_EDGE_CUMULATIVE] = SUM("cumulative_ns", "Cumulative",
            "The callee's running time under this caller, with all that it called. Recursion "
            "counts once.", .traits = ES_COLUMN_OVERLAPS),
        [ES_EDGE_SELF] = SUM("self_ns", "Self", "The callee's own part of that."),
    },
};
// clang-format on
