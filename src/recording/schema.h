/* The tables that verbs produce. schema.c says what each column means. Each enum numbers
 * the columns of one table, after the process column. */
#pragma once

#include "recording/table.h"

extern const EsSchema es_opcodes_schema;
enum {
    ES_OPCODE_NAME = 1,
    ES_OPCODE_FAMILY,
    ES_OPCODE_COUNT,
};

extern const EsSchema es_pairs_schema;
enum {
    ES_PAIR_FIRST = 1,
    ES_PAIR_SECOND,
    ES_PAIR_COUNT,
};

extern const EsSchema es_types_schema;
enum {
    ES_TYPE_NAME = 1,
    ES_TYPE_MODULE,
    ES_TYPE_COUNT,
    ES_TYPE_BYTES,
};

extern const EsSchema es_sizes_schema;
enum {
    ES_SIZE_MAX_BYTES = 1,
    ES_SIZE_COUNT,
    ES_SIZE_BYTES,
};

extern const EsSchema es_functions_schema;
enum {
    ES_FUNCTION_NAME = 1,
    ES_FUNCTION_FILE,
    ES_FUNCTION_LINE,
    ES_FUNCTION_CALLS,           /* that began and ended while tracing; all times are of these */
    ES_FUNCTION_PRIMITIVE_CALLS, /* those that were not recursive */
    ES_FUNCTION_RESUMES,
    ES_FUNCTION_OPEN_AT_START, /* ended while tracing, but began before */
    ES_FUNCTION_OPEN_AT_END,   /* began while tracing, and have not ended */
    ES_FUNCTION_TOTAL,         /* the sum of latencies */
    ES_FUNCTION_RUNNING,       /* the same, less the time spent suspended */
    ES_FUNCTION_CUMULATIVE,    /* the running time of primitive calls */
    ES_FUNCTION_SELF,
    ES_FUNCTION_MIN,
    ES_FUNCTION_MAX,
    ES_FUNCTION_HISTOGRAM,
};

/* A caller and a callee. Here a call is primitive unless the same pair is already on the stack. */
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

extern const EsSchema es_stacks_schema;
enum {
    ES_STACK_THREAD = 1, /* its name, or "" */
    ES_STACK_TID,
    ES_STACK_OPCODE, /* that the innermost Python frame was running, or "" */
    ES_STACK_FRAMES,
    ES_STACK_SAMPLES, /* on the CPU */
    ES_STACK_CPU,     /* the time that those samples stand for */
    ES_STACK_WAITS,   /* times that the thread left the CPU */
    ES_STACK_OFF_CPU, /* for how long */
};

/* Objects that were created while tracing and are still alive. Its columns are those of types. */
extern const EsSchema es_live_schema;

/* Estimates, from sampled allocator requests. */
extern const EsSchema es_sites_schema;
enum {
    ES_SITE_FRAMES = 1,
    ES_SITE_LIVE_BYTES,
    ES_SITE_LIVE_COUNT,
    ES_SITE_BYTES,
    ES_SITE_COUNT,
    ES_SITE_SAMPLES,
    ES_SITE_LIVE_SAMPLES,
};

/* The version of a file is es_source_version() of the text that ran, or else one of these. It is ""
 * in a recording that does not tell. */
#define ES_VERSION_CHANGED "changed"
#define ES_VERSION_UNREADABLE "unreadable"
#define ES_VERSION_NO_FILE "none"

extern const EsSchema es_lines_schema;
enum {
    ES_LINE_FILE = 1,
    ES_LINE_VERSION,
    ES_LINE_NUMBER,
    ES_LINE_COUNT, /* 0 for a line that has code and did not run */
};

extern const EsSchema es_source_schema;
enum {
    ES_SOURCE_FILE = 1,
    ES_SOURCE_VERSION,
    ES_SOURCE_LINE,
    ES_SOURCE_TEXT,
    ES_SOURCE_COPIES, /* how many of the merged recordings had it */
};

extern const EsSchema es_generations_schema;
enum {
    ES_GENERATION_NUMBER = 1,
    ES_GENERATION_TOTAL,
    ES_GENERATION_COLLECTIONS,
    ES_GENERATION_COLLECTED,
    ES_GENERATION_MIN,
    ES_GENERATION_MAX,
    ES_GENERATION_HISTOGRAM,
};

/* The stacks that set off collections. */
extern const EsSchema es_pauses_schema;
enum {
    ES_PAUSE_GENERATION = 1,
    ES_PAUSE_FRAMES,
    ES_PAUSE_TOTAL,
    ES_PAUSE_COLLECTIONS,
    ES_PAUSE_MAX,
};

/* Its rows always have a process. */
extern const EsSchema es_threads_schema;
enum {
    ES_THREAD_TID = 1,
    ES_THREAD_NAME,
    ES_THREAD_WAIT,
    ES_THREAD_WAITS,
    ES_THREAD_HOLD,
    ES_THREAD_HOLDS,
    ES_THREAD_MIN, /* these three are of its waits */
    ES_THREAD_MAX,
    ES_THREAD_HISTOGRAM,
};

/* The stacks that held the GIL while other threads waited. */
extern const EsSchema es_holders_schema;
enum {
    ES_HOLDER_FRAMES = 1,
    ES_HOLDER_THREAD,
    ES_HOLDER_TID,
    ES_HOLDER_BLOCKING,
    ES_HOLDER_HOLDS,
    ES_HOLDER_SAMPLES,
};

/* A row is one call, or one line or exception within a call. */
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
    ES_TRACE_COUNT, /* 1, unless a recording is merged with itself */
    ES_TRACE_DURATION,
};

/* The NULL-terminated tables of a verb's recording, or NULL if it makes none. */
const EsSchema *const *es_schemas_of(const char *verb);

/* What such a recording is about, or NULL. */
const char *es_title_of(const char *verb);
