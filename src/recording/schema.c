#include "recording/schema.h"

#include <string.h>

#define PROCESS [ES_PROCESS_COLUMN] = {"process", ES_COLUMN_PROCESS}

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
    .columns =
        {
            PROCESS,
            [ES_TYPE_NAME] = {"name", ES_COLUMN_TEXT},
            [ES_TYPE_MODULE] = {"module", ES_COLUMN_TEXT},
            [ES_TYPE_COUNT] = {"count", ES_COLUMN_SUM},
            [ES_TYPE_BYTES] = {"bytes", ES_COLUMN_SUM},
        },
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
            [ES_FUNCTION_MIN] = {"min_ns", ES_COLUMN_MIN},
            [ES_FUNCTION_MAX] = {"max_ns", ES_COLUMN_MAX},
            [ES_FUNCTION_HISTOGRAM] = {"histogram", ES_COLUMN_HISTOGRAM},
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

static const struct {
    const char *verb;
    const EsSchema *schemas[6];
} verbs[] = {
    {"opcodes", {&es_opcodes_schema, &es_pairs_schema}},
    {"allocs", {&es_types_schema, &es_sizes_schema}},
    {"calls", {&es_functions_schema, &es_edges_schema}},
    {"profile", {&es_stacks_schema}},
};

const EsSchema *const *es_schemas_of(const char *verb)
{
    for (gsize i = 0; i < G_N_ELEMENTS(verbs); i++)
        if (strcmp(verbs[i].verb, verb) == 0)
            return verbs[i].schemas;
    return NULL;
}
