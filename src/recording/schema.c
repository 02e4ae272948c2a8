#include "recording/schema.h"

#include <string.h>

#define PROCESS [ES_PROCESS_COLUMN] = {"process", ES_COLUMN_PROCESS}

// clang-format off
#define TYPE_COLUMNS                               \
    PROCESS,                                       \
    [ES_TYPE_NAME] = {"name", ES_COLUMN_TEXT},     \
    [ES_TYPE_MODULE] = {"module", ES_COLUMN_TEXT}, \
    [ES_TYPE_COUNT] = {"count", ES_COLUMN_SUM},    \
    [ES_TYPE_BYTES] = {"bytes", ES_COLUMN_SUM}

/* The three columns of a distribution of times, from `min` on. */
#define LATENCIES(min)                 \
    [min] = {"min_ns", ES_COLUMN_MIN}, \
    {"max_ns", ES_COLUMN_MAX},         \
    {"histogram", ES_COLUMN_HISTOGRAM}
// clang-format on

const EsSchema es_opcodes_schema = {
    .name = "opcodes",
    .rank = ES_OPCODE_COUNT,
    .columns =
        {
            PROCESS,
            [ES_OPCODE_NAME] = {"name", ES_COLUMN_TEXT},
            [ES_OPCODE_FAMILY] = {"family", ES_COLUMN_TEXT},
            [ES_OPCODE_COUNT] = {"count", ES_COLUMN_SUM},
        },
};

const EsSchema es_pairs_schema = {
    .name = "pairs",
    .rank = ES_PAIR_COUNT,
    .columns =
        {
            PROCESS,
            [ES_PAIR_FIRST] = {"first", ES_COLUMN_TEXT},
            [ES_PAIR_SECOND] = {"second", ES_COLUMN_TEXT},
            [ES_PAIR_COUNT] = {"count", ES_COLUMN_SUM},
        },
};

const EsSchema es_types_schema = {
    .name = "types",
    .rank = ES_TYPE_COUNT,
    .columns = {TYPE_COLUMNS},
};

const EsSchema es_sizes_schema = {
    .name = "sizes",
    .rank = ES_SIZE_COUNT,
    .columns =
        {
            PROCESS,
            [ES_SIZE_MAX_BYTES] = {"max_bytes", ES_COLUMN_NUMBER},
            [ES_SIZE_COUNT] = {"count", ES_COLUMN_SUM},
            [ES_SIZE_BYTES] = {"bytes", ES_COLUMN_SUM},
        },
};

const EsSchema es_functions_schema = {
    .name = "functions",
    .rank = ES_FUNCTION_TOTAL,
    .columns =
        {
            PROCESS,
            [ES_FUNCTION_NAME] = {"name", ES_COLUMN_TEXT},
            [ES_FUNCTION_FILE] = {"file", ES_COLUMN_TEXT},
            [ES_FUNCTION_LINE] = {"line", ES_COLUMN_NUMBER},
            [ES_FUNCTION_CALLS] = {"calls", ES_COLUMN_SUM},
            [ES_FUNCTION_PRIMITIVE_CALLS] = {"primitive_calls", ES_COLUMN_SUM},
            [ES_FUNCTION_RESUMES] = {"resumes", ES_COLUMN_SUM},
            [ES_FUNCTION_OPEN_AT_START] = {"open_at_start", ES_COLUMN_SUM},
            [ES_FUNCTION_OPEN_AT_END] = {"open_at_end", ES_COLUMN_SUM},
            [ES_FUNCTION_TOTAL] = {"total_ns", ES_COLUMN_SUM},
            [ES_FUNCTION_RUNNING] = {"running_ns", ES_COLUMN_SUM},
            [ES_FUNCTION_CUMULATIVE] = {"cumulative_ns", ES_COLUMN_SUM},
            [ES_FUNCTION_SELF] = {"self_ns", ES_COLUMN_SUM},
            LATENCIES(ES_FUNCTION_MIN),
        },
};

const EsSchema es_edges_schema = {
    .name = "edges",
    .rank = ES_EDGE_CUMULATIVE,
    .columns =
        {
            PROCESS,
            [ES_EDGE_CALLER_NAME] = {"caller_name", ES_COLUMN_TEXT},
            [ES_EDGE_CALLER_FILE] = {"caller_file", ES_COLUMN_TEXT},
            [ES_EDGE_CALLER_LINE] = {"caller_line", ES_COLUMN_NUMBER},
            [ES_EDGE_NAME] = {"name", ES_COLUMN_TEXT},
            [ES_EDGE_FILE] = {"file", ES_COLUMN_TEXT},
            [ES_EDGE_LINE] = {"line", ES_COLUMN_NUMBER},
            [ES_EDGE_CALLS] = {"calls", ES_COLUMN_SUM},
            [ES_EDGE_PRIMITIVE_CALLS] = {"primitive_calls", ES_COLUMN_SUM},
            [ES_EDGE_RUNNING] = {"running_ns", ES_COLUMN_SUM},
            [ES_EDGE_CUMULATIVE] = {"cumulative_ns", ES_COLUMN_SUM},
            [ES_EDGE_SELF] = {"self_ns", ES_COLUMN_SUM},
        },
};

const EsSchema es_stacks_schema = {
    .name = "stacks",
    .rank = ES_STACK_CPU,
    .weight = {"wall_ns", ES_STACK_CPU, ES_STACK_OFF_CPU},
    .columns =
        {
            PROCESS,
            [ES_STACK_THREAD] = {"thread", ES_COLUMN_TEXT},
            [ES_STACK_TID] = {"tid", ES_COLUMN_NUMBER},
            [ES_STACK_OPCODE] = {"opcode", ES_COLUMN_TEXT},
            [ES_STACK_FRAMES] = {"frames", ES_COLUMN_STACK},
            [ES_STACK_SAMPLES] = {"samples", ES_COLUMN_SUM},
            [ES_STACK_CPU] = {"cpu_ns", ES_COLUMN_SUM},
            [ES_STACK_WAITS] = {"waits", ES_COLUMN_SUM},
            [ES_STACK_OFF_CPU] = {"off_cpu_ns", ES_COLUMN_SUM},
        },
};

const EsSchema es_live_schema = {
    .name = "live",
    .rank = ES_TYPE_BYTES,
    .columns = {TYPE_COLUMNS},
};

const EsSchema es_sites_schema = {
    .name = "stacks",
    .rank = ES_SITE_BYTES,
    .columns =
        {
            PROCESS,
            [ES_SITE_FRAMES] = {"frames", ES_COLUMN_STACK},
            [ES_SITE_LIVE_BYTES] = {"live_bytes", ES_COLUMN_SUM},
            [ES_SITE_LIVE_COUNT] = {"live_count", ES_COLUMN_SUM},
            [ES_SITE_BYTES] = {"bytes", ES_COLUMN_SUM},
            [ES_SITE_COUNT] = {"count", ES_COLUMN_SUM},
        },
};

const EsSchema es_lines_schema = {
    .name = "lines",
    .rank = ES_LINE_COUNT,
    .columns =
        {
            PROCESS,
            [ES_LINE_FILE] = {"file", ES_COLUMN_TEXT},
            [ES_LINE_NUMBER] = {"line", ES_COLUMN_NUMBER},
            [ES_LINE_COUNT] = {"count", ES_COLUMN_SUM},
        },
};

const EsSchema es_source_schema = {
    .name = "source",
    .rank = ES_SOURCE_COPIES,
    .columns =
        {
            PROCESS,
            [ES_SOURCE_FILE] = {"file", ES_COLUMN_TEXT},
            [ES_SOURCE_LINE] = {"line", ES_COLUMN_NUMBER},
            [ES_SOURCE_TEXT] = {"text", ES_COLUMN_TEXT},
            [ES_SOURCE_COPIES] = {"copies", ES_COLUMN_SUM},
        },
};

const EsSchema es_generations_schema = {
    .name = "generations",
    .rank = ES_GENERATION_TOTAL,
    .columns =
        {
            PROCESS,
            [ES_GENERATION_NUMBER] = {"generation", ES_COLUMN_NUMBER},
            [ES_GENERATION_TOTAL] = {"total_ns", ES_COLUMN_SUM},
            [ES_GENERATION_COLLECTIONS] = {"collections", ES_COLUMN_SUM},
            [ES_GENERATION_COLLECTED] = {"collected", ES_COLUMN_SUM},
            LATENCIES(ES_GENERATION_MIN),
        },
};

const EsSchema es_pauses_schema = {
    .name = "stacks",
    .rank = ES_PAUSE_MAX,
    .columns =
        {
            PROCESS,
            [ES_PAUSE_GENERATION] = {"generation", ES_COLUMN_NUMBER},
            [ES_PAUSE_FRAMES] = {"frames", ES_COLUMN_STACK},
            [ES_PAUSE_TOTAL] = {"total_ns", ES_COLUMN_SUM},
            [ES_PAUSE_COLLECTIONS] = {"collections", ES_COLUMN_SUM},
            [ES_PAUSE_MAX] = {"max_ns", ES_COLUMN_MAX},
        },
};

const EsSchema es_threads_schema = {
    .name = "threads",
    .rank = ES_THREAD_WAIT,
    .columns =
        {
            PROCESS,
            [ES_THREAD_TID] = {"tid", ES_COLUMN_NUMBER},
            [ES_THREAD_NAME] = {"name", ES_COLUMN_TEXT},
            [ES_THREAD_WAIT] = {"wait_ns", ES_COLUMN_SUM},
            [ES_THREAD_WAITS] = {"waits", ES_COLUMN_SUM},
            [ES_THREAD_HOLD] = {"hold_ns", ES_COLUMN_SUM},
            [ES_THREAD_HOLDS] = {"holds", ES_COLUMN_SUM},
            LATENCIES(ES_THREAD_MIN),
        },
};

const EsSchema es_holders_schema = {
    .name = "stacks",
    .rank = ES_HOLDER_BLOCKING,
    .columns =
        {
            PROCESS,
            [ES_HOLDER_FRAMES] = {"frames", ES_COLUMN_STACK},
            [ES_HOLDER_BLOCKING] = {"blocking_ns", ES_COLUMN_SUM},
            [ES_HOLDER_HOLDS] = {"holds", ES_COLUMN_SUM},
        },
};

const EsSchema es_trace_calls_schema = {
    .name = "calls",
    .rank = ES_TRACE_DURATION,
    .columns =
        {
            PROCESS,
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

static const struct {
    const char *verb;
    const EsSchema *schemas[6];
} verbs[] = {
    {"opcodes", {&es_opcodes_schema, &es_pairs_schema}},
    {"allocs", {&es_types_schema, &es_sizes_schema, &es_live_schema, &es_sites_schema}},
    {"calls", {&es_functions_schema, &es_edges_schema}},
    {"lines", {&es_lines_schema, &es_source_schema}},
    {"gc", {&es_generations_schema, &es_pauses_schema}},
    {"gil", {&es_threads_schema, &es_holders_schema}},
    {"trace", {&es_trace_calls_schema}},
    {"profile", {&es_stacks_schema}},
};

const EsSchema *const *es_schemas_of(const char *verb)
{
    for (gsize i = 0; i < G_N_ELEMENTS(verbs); i++)
        if (strcmp(verbs[i].verb, verb) == 0)
            return verbs[i].schemas;
    return NULL;
}
