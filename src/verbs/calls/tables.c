#include "recording/columns.h"
#include "verbs/calls/calls.h"

// clang-format off
#define FUNCTION_COUNTS(more)                                                                      \
    PROCESS,                                                                                       \
    [ES_FUNCTION_NAME] = TEXT("name", "Function"),                                                 \
    [ES_FUNCTION_FILE] = TEXT("file", "File"),                                                     \
    [ES_FUNCTION_LINE] = NUMBER("line", "Line"),                                                   \
    [ES_FUNCTION_CALLS] = SUM("calls", "Calls",                                                    \
        "Calls that began and ended while tracing." more, "call{s}"),                              \
    [ES_FUNCTION_PRIMITIVE_CALLS] = SUM("primitive_calls", "Primitive calls",                      \
        "The calls that were not recursive.", .traits = ES_COLUMN_MINOR),                          \
    [ES_FUNCTION_RESUMES] = SUM("resumes", "Resumes",                                              \
        "How often a generator or coroutine was resumed.", .traits = ES_COLUMN_MINOR),             \
    [ES_FUNCTION_OPEN_AT_START] = SUM("open_at_start", "Open at start",                            \
        "Calls that were under way when tracing began.", .traits = ES_COLUMN_MINOR),               \
    [ES_FUNCTION_OPEN_AT_END] = SUM("open_at_end", "Open at end",                                  \
        "Calls that had not ended when tracing did.", .traits = ES_COLUMN_MINOR)

#define EDGE_COUNTS                                                                                \
    PROCESS,                                                                                       \
    [ES_EDGE_CALLER_NAME] = TEXT("caller_name", "Caller"),                                         \
    [ES_EDGE_CALLER_FILE] = TEXT("caller_file", "Caller's file"),                                  \
    [ES_EDGE_CALLER_LINE] = NUMBER("caller_line", "Caller's line"),                                \
    [ES_EDGE_NAME] = TEXT("name", "Callee"),                                                       \
    [ES_EDGE_FILE] = TEXT("file", "File"),                                                         \
    [ES_EDGE_LINE] = NUMBER("line", "Line"),                                                       \
    [ES_EDGE_CALLS] = SUM("calls", "Calls", "Calls of the callee from this caller."),              \
    [ES_EDGE_PRIMITIVE_CALLS] = SUM("primitive_calls", "Primitive calls",                          \
        "Those made while this pair was not on the stack already.", .traits = ES_COLUMN_MINOR)

const EsSchema es_functions_schema = {
    "functions", "Functions", "Each call of a Python function, timed by the wall clock.",
    .rank = ES_FUNCTION_TOTAL, .profile_weight = ES_FUNCTION_SELF, .names_matches = TRUE,
    .columns = {
        FUNCTION_COUNTS(" All times are of these."),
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
        [ES_FUNCTION_STRETCH] = {"longest_stretch_ns", ES_COLUMN_MAX, "Longest stretch",
            "The longest that a coroutine ran without being suspended, with all that it called. "
            "Its event loop could do nothing else meanwhile.", .known_if = ES_FUNCTION_STRETCH,
            .sort_key = "stretch"},
    },
};

const EsSchema es_edges_schema = {
    "edges", "Callers and callees", "The figures of each function under each of its callers.",
    .rank = ES_EDGE_CUMULATIVE,
    .columns = {
        EDGE_COUNTS,
        [ES_EDGE_RUNNING] = SUM("running_ns", "Running",
            "The running time of those calls. A recursive call counts again.",
            .traits = ES_COLUMN_OVERLAPS | ES_COLUMN_MINOR),
        [ES_EDGE_CUMULATIVE] = SUM("cumulative_ns", "Cumulative",
            "The callee's running time under this caller, with all that it called. Recursion "
            "counts once.", .traits = ES_COLUMN_OVERLAPS),
        [ES_EDGE_SELF] = SUM("self_ns", "Self", "The callee's own part of that."),
    },
};

const EsSchema es_untimed_functions_schema = {
    "functions", "Functions", "Each call of a Python function, counted and not timed.",
    .rank = ES_FUNCTION_CALLS, .profile_weight = ES_FUNCTION_CALLS, .names_matches = TRUE,
    .columns = {FUNCTION_COUNTS("")},
};

const EsSchema es_untimed_edges_schema = {
    "edges", "Callers and callees", "The calls of each function from each of its callers.",
    .rank = ES_EDGE_CALLS, .columns = {EDGE_COUNTS},
};

/* A row is one call, so its figures must not add up when a recording is merged with itself. */
#define ONCE(name, ...) {name, ES_COLUMN_MAX, __VA_ARGS__}
#define WHICH_CALL                                                                              \
    PROCESS,                                                                                    \
    [ES_SLOW_NAME] = TEXT("name", "Function"),                                                  \
    [ES_SLOW_FILE] = TEXT("file", "File"),                                                      \
    [ES_SLOW_LINE] = NUMBER("line", "Line"),                                                    \
    [ES_SLOW_START] = NUMBER("start_unix_ns", "Seconds", "When it began, since tracing did."),  \
    [ES_SLOW_TID] = TID("The thread in which it ended.")

const EsSchema es_slowest_schema = {
    "slowest", "Slowest calls", "Each row is one call. The four parts add up to its total.",
    .rank = ES_SLOW_TOTAL, .preferred = {{.column = ES_SLOW_TOTAL}},
    .columns = {
        WHICH_CALL,
        [ES_SLOW_THREAD] = TEXT("thread", "Thread"),
        [ES_SLOW_LABEL] = TEXT("label", "Label", "The value of the ContextVar that --label names."),
        [ES_SLOW_REMARK] = TEXT("remark", "Remark"),
        [ES_SLOW_TOTAL] = ONCE("total_ns", "Total", "From entry to final exit."),
        [ES_SLOW_RUNNING] = ONCE("running_ns", "Running",
            "The time that is in no other part. It includes callees, and blocking calls."),
        [ES_SLOW_SUSPENDED] = ONCE("suspended_ns", "Suspended",
            "At an await or a yield, or while its greenlet was switched out."),
        [ES_SLOW_GIL_WAIT] = ONCE("gil_wait_ns", "GIL wait",
            "Ready to run, while another thread had the GIL.", .known_if = ES_SLOW_HAS_GIL),
        [ES_SLOW_GC] = ONCE("gc_ns", "GC", "In garbage collections that it set off."),
        [ES_SLOW_HAS_GIL] = ONCE("gil_timed", "GIL timed",
            "0 on a free-threaded build, where waits for the GIL are not seen.",
            .traits = ES_COLUMN_MINOR),
    },
};

const EsSchema es_slowest_awaits_schema = {
    "slowest_awaits", "Where the slowest calls were suspended",
    "The suspended time of each of those calls, by line.",
    .rank = ES_SLOW_AWAIT_TIME, .preferred = {{.column = ES_SLOW_AWAIT_TIME}},
    .columns = {
        WHICH_CALL,
        [ES_SLOW_AWAIT_LINE] = NUMBER("await_line", "At line", "0 stands for all other lines."),
        [ES_SLOW_AWAIT_TIME] = ONCE("suspended_ns", "Suspended", "Until it ran again."),
        [ES_SLOW_AWAIT_COUNT] = ONCE("count", "Times", "How often it was suspended there.",
            .known_if = ES_SLOW_AWAIT_COUNT),
    },
};
// clang-format on
