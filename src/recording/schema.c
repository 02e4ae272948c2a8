#include "recording/schema.h"

#include <string.h>

// clang-format off
#define TEXT(name, ...) {name, ES_COLUMN_TEXT, __VA_ARGS__}
#define NUMBER(name, ...) {name, ES_COLUMN_NUMBER, __VA_ARGS__}
#define SUM(name, ...) {name, ES_COLUMN_SUM, __VA_ARGS__}
#define FRAMES {"frames", ES_COLUMN_STACK, "Stack"}
#define PROCESS [ES_PROCESS_COLUMN] = {"process", ES_COLUMN_PROCESS, "PID"}
#define TID(...) NUMBER("tid", "TID", __VA_ARGS__)

/* The three columns of a distribution of times, from `min` on. */
#define LATENCIES(min, thing)                                        \
    [min] = {"min_ns", ES_COLUMN_MIN, "Min", "The shortest " thing "."}, \
    {"max_ns", ES_COLUMN_MAX, "Max", "The longest " thing "."},      \
    {"histogram", ES_COLUMN_HISTOGRAM, "Histogram"}

#define TYPE_NAME                            \
    PROCESS,                                 \
    [ES_TYPE_NAME] = TEXT("name", "Type"),   \
    [ES_TYPE_MODULE] = TEXT("module", "Module")

#define ESTIMATE(samples_column) .traits = ES_COLUMN_ESTIMATED, .samples = (samples_column)
#define SAMPLES(name, title, what)                                                             \
    SUM(name, title, "How many samples " what " rests on. With n of them, it is good to about " \
        "1 part in the square root of n.", .traits = ES_COLUMN_EVIDENCE)

const EsSchema es_opcodes_schema = {
    "opcodes", "Opcodes", "Every instruction that the interpreter dispatched.",
    .rank = ES_OPCODE_COUNT,
    .columns = {
        PROCESS,
        [ES_OPCODE_NAME] = TEXT("name", "Opcode"),
        [ES_OPCODE_FAMILY] = TEXT("family", "Family", "The opcode that it is a special form of."),
        [ES_OPCODE_COUNT] = SUM("count", "Count", "Executions, each counted once.",
            "opcode{s} executed"),
    },
};

const EsSchema es_pairs_schema = {
    "pairs", "Pairs of opcodes", "Which instruction directly followed which, within a thread.",
    .rank = ES_PAIR_COUNT,
    .columns = {
        PROCESS,
        [ES_PAIR_FIRST] = TEXT("first", "First"),
        [ES_PAIR_SECOND] = TEXT("second", "Second"),
        [ES_PAIR_COUNT] = SUM("count", "Count",
            "Times that one instruction directly followed another.", "pair{s}"),
    },
};

const EsSchema es_types_schema = {
    "types", "Objects created, by type",
    "An exact count of objects. The buffers that they point to are requests, and are not here.",
    .rank = ES_TYPE_COUNT,
    .columns = {
        TYPE_NAME,
        [ES_TYPE_COUNT] = SUM("count", "Objects",
            "Objects created, whether from the allocator or from a free list.",
            "object{s} created"),
        [ES_TYPE_BYTES] = SUM("bytes", "Object bytes",
            "The objects' own blocks, without the buffers that hold a list's items or a "
            "dictionary's keys.", "in new objects"),
    },
};

const EsSchema es_sizes_schema = {
    "sizes", "Allocator requests, by size",
    "An exact count of requests to Python's allocator, for objects and for their buffers.",
    .rank = ES_SIZE_COUNT,
    .columns = {
        PROCESS,
        [ES_SIZE_MAX_BYTES] = NUMBER("max_bytes", "Size up to"),
        [ES_SIZE_COUNT] = SUM("count", "Requests",
            "Requests to the allocator, reallocations included.", "allocator request{s}"),
        [ES_SIZE_BYTES] = SUM("bytes", "Requested",
            "The bytes asked for, freed since or not. A reallocation counts at its whole new size.",
            "requested"),
    },
};

const EsSchema es_live_schema = {
    "live", "Objects still alive, by type",
    "An exact count of the objects that were created while tracing and have not been freed.",
    .rank = ES_TYPE_BYTES,
    .columns = {
        TYPE_NAME,
        [ES_TYPE_COUNT] = SUM("count", "Live objects", "Objects created and not freed.",
            "object{s} created and still alive"),
        [ES_TYPE_BYTES] = SUM("bytes", "Live object bytes",
            "The live objects' own blocks, without their buffers.", "in live objects"),
    },
};

const EsSchema es_sites_schema = {
    "stacks", "Where memory was allocated (estimated from samples)",
    "Allocator requests are sampled by their bytes, and scaled up. Requests include buffers, "
    "and leave out objects from free lists, so they do not add up to the bytes of objects.",
    .rank = ES_SITE_BYTES,
    .columns = {
        PROCESS,
        [ES_SITE_FRAMES] = FRAMES,
        [ES_SITE_LIVE_BYTES] = SUM("live_bytes", "Still held",
            "An estimate of the bytes that were requested here and have not been freed.",
            ESTIMATE(ES_SITE_LIVE_SAMPLES)),
        [ES_SITE_LIVE_COUNT] = SUM("live_count", "Blocks held",
            "An estimate of the requests made here that have not been freed.",
            ESTIMATE(ES_SITE_LIVE_SAMPLES)),
        [ES_SITE_BYTES] = SUM("bytes", "Requested",
            "An estimate of the bytes that were requested here, freed since or not.",
            ESTIMATE(ES_SITE_SAMPLES)),
        [ES_SITE_COUNT] = SUM("count", "Requests", "An estimate of the requests made here.",
            ESTIMATE(ES_SITE_SAMPLES)),
        [ES_SITE_SAMPLES] = SAMPLES("samples", "Samples", "the estimate"),
        [ES_SITE_LIVE_SAMPLES] = SAMPLES("live_samples", "Samples", "the estimate"),
    },
};

const EsSchema es_functions_schema = {
    "functions", "Functions", "Each call of a Python function, timed by the wall clock.",
    .rank = ES_FUNCTION_TOTAL,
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

static const EsColumn wall_time = SUM("wall_ns", "Wall time",
    "Time on the CPU, which is estimated from samples, plus time off it, which is measured.",
    .samples = ES_STACK_SAMPLES);

const EsSchema es_stacks_schema = {
    "stacks", "Where the time went", "The stacks that the threads were found in.",
    {{&wall_time, ES_STACK_CPU, ES_STACK_OFF_CPU}, {.column = ES_STACK_CPU},
     {.column = ES_STACK_OFF_CPU}},
    .rank = ES_STACK_CPU,
    .columns = {
        PROCESS,
        [ES_STACK_THREAD] = TEXT("thread", "Thread"),
        [ES_STACK_TID] = TID(NULL),
        [ES_STACK_OPCODE] = TEXT("opcode", "Opcode"),
        [ES_STACK_FRAMES] = FRAMES,
        [ES_STACK_SAMPLES] = SUM("samples", "Samples",
            "Times that the timer found a thread running. The time that n samples stand for is "
            "good to about 1 part in the square root of n.", "sample{s}"),
        [ES_STACK_CPU] = SUM("cpu_ns", "CPU time",
            "Time on the CPU. It is an estimate: each sample stands for one period of the timer.",
            "on the CPU", ESTIMATE(ES_STACK_SAMPLES)),
        [ES_STACK_WAITS] = SUM("waits", "Waits", "Times that a thread left the CPU.",
            "wait{s}"),
        [ES_STACK_OFF_CPU] = SUM("off_cpu_ns", "Off CPU",
            "The measured time that threads spent blocked, or waiting for a CPU.", "off the CPU"),
    },
};

#define VERSION TEXT("version", "Version", "Tells apart the texts that one path has had.", \
    .traits = ES_COLUMN_QUALIFIES)

const EsSchema es_lines_schema = {
    "lines", "The lines that ran most", "Lines of all files together.",
    .rank = ES_LINE_COUNT,
    .columns = {
        PROCESS,
        [ES_LINE_FILE] = TEXT("file", "File"),
        [ES_LINE_VERSION] = VERSION,
        [ES_LINE_NUMBER] = NUMBER("line", "Line"),
        [ES_LINE_COUNT] = SUM("count", "Count",
            "Executions, counted as sys.settrace would report them.", "line{s} executed"),
    },
};

const EsSchema es_source_schema = {
    "source", "Source", "A line is missed if it has code that never ran.",
    .rank = ES_SOURCE_COPIES,
    .columns = {
        PROCESS,
        [ES_SOURCE_FILE] = TEXT("file", "File"),
        [ES_SOURCE_VERSION] = VERSION,
        [ES_SOURCE_LINE] = NUMBER("line", "Line"),
        [ES_SOURCE_TEXT] = TEXT("text", "Text"),
        [ES_SOURCE_COPIES] = SUM("copies", "Copies"),
    },
};

const EsSchema es_generations_schema = {
    "generations", "Collections, by generation", "A pause includes the finalisers that it runs.",
    .rank = ES_GENERATION_TOTAL,
    .columns = {
        PROCESS,
        [ES_GENERATION_NUMBER] = NUMBER("generation", "Generation"),
        [ES_GENERATION_TOTAL] = SUM("total_ns", "Total", "The sum of the pauses.", "paused"),
        [ES_GENERATION_COLLECTIONS] = SUM("collections", "Collections",
            "How often the garbage collector ran.", "collection{s}"),
        [ES_GENERATION_COLLECTED] = SUM("collected", "Collected", "The objects that it freed."),
        LATENCIES(ES_GENERATION_MIN, "pause"),
    },
};

const EsSchema es_pauses_schema = {
    "stacks", "What set off the pauses", "The stacks that were running when collections began.",
    .rank = ES_PAUSE_MAX,
    .columns = {
        PROCESS,
        [ES_PAUSE_GENERATION] = NUMBER("generation", "Generation"),
        [ES_PAUSE_FRAMES] = FRAMES,
        [ES_PAUSE_TOTAL] = SUM("total_ns", "Paused", "The sum of the pauses that began here."),
        [ES_PAUSE_COLLECTIONS] = SUM("collections", "Collections", "How many began here."),
        [ES_PAUSE_MAX] = {"max_ns", ES_COLUMN_MAX, "Max", "The longest pause."},
    },
};

const EsSchema es_threads_schema = {
    "threads", "Threads", "Waits and holds that had not ended count up to the end.",
    .rank = ES_THREAD_WAIT,
    .columns = {
        PROCESS,
        [ES_THREAD_TID] = TID(NULL),
        [ES_THREAD_NAME] = TEXT("name", "Thread"),
        [ES_THREAD_WAIT] = SUM("wait_ns", "Waited",
            "The time for which a thread was ready to run, but another had the GIL.",
            "spent waiting"),
        [ES_THREAD_WAITS] = SUM("waits", "Waits", "Times that a thread found the GIL taken.",
            "wait{s} for the GIL"),
        [ES_THREAD_HOLD] = SUM("hold_ns", "Held",
            "The time for which it had the GIL, whether or not another thread wanted it."),
        [ES_THREAD_HOLDS] = SUM("holds", "Times taken", "How often it took the GIL."),
        LATENCIES(ES_THREAD_MIN, "wait"),
    },
};

const EsSchema es_holders_schema = {
    "stacks", "What held the GIL while other threads waited",
    "These are the stacks of the holders, not of the threads that waited.",
    .rank = ES_HOLDER_BLOCKING,
    .columns = {
        PROCESS,
        [ES_HOLDER_FRAMES] = FRAMES,
        [ES_HOLDER_THREAD] = TEXT("thread", "Holder", "The thread that held the GIL.",
            .traits = ES_COLUMN_QUALIFIES),
        [ES_HOLDER_TID] = TID(.traits = ES_COLUMN_QUALIFIES),
        [ES_HOLDER_BLOCKING] = SUM("blocking_ns", "Kept others waiting",
            "The time for which it held the GIL while at least one other thread waited. The total "
            "is exact; that of holds under 1 ms is shared out among sampled stacks.",
            .samples = ES_HOLDER_SAMPLES, .sample_worth = 1000000),
        [ES_HOLDER_HOLDS] = SUM("holds", "Contended holds",
            "The holds during which another thread waited.", .samples = ES_HOLDER_SAMPLES),
        [ES_HOLDER_SAMPLES] = SAMPLES("samples", "Samples", "the part of short holds"),
    },
};

const EsSchema es_trace_calls_schema = {
    "calls", "Calls", "Each row is one call, or one line or exception within a call.",
    .rank = ES_TRACE_DURATION,
    .columns = {
        PROCESS,
        [ES_TRACE_START] = NUMBER("start_unix_ns", "Seconds", "When it began, since tracing did."),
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
        [ES_TRACE_COUNT] = SUM("count", "Count", "Calls, and the lines and exceptions of --events.",
            "traced event{s}", .traits = ES_COLUMN_MINOR),
        [ES_TRACE_DURATION] = SUM("duration_ns", "Duration",
            "From entry to final exit; none if either was not seen.", .traits = ES_COLUMN_OVERLAPS),
    },
};
// clang-format on

typedef struct {
    const char *verb;
    const char *title;
    const EsSchema *schemas[6];
} Verb;

static const Verb verbs[] = {
    {"opcodes", "Which bytecodes ran", {&es_opcodes_schema, &es_pairs_schema}},
    {"allocs",
     "What was allocated",
     {&es_types_schema, &es_sizes_schema, &es_live_schema, &es_sites_schema}},
    {"calls", "Calls and their latencies", {&es_functions_schema, &es_edges_schema}},
    {"lines", "Which lines ran", {&es_lines_schema, &es_source_schema}},
    {"gc", "Pauses for garbage collection", {&es_generations_schema, &es_pauses_schema}},
    {"gil", "Who waited for the GIL, and who held it", {&es_threads_schema, &es_holders_schema}},
    {"trace", "A timeline of calls", {&es_trace_calls_schema}},
    {"profile", "A profile of the program", {&es_stacks_schema}},
};

static const Verb *find_verb(const char *name)
{
    for (gsize i = 0; i < G_N_ELEMENTS(verbs); i++)
        if (strcmp(verbs[i].verb, name) == 0)
            return &verbs[i];
    return NULL;
}

const EsSchema *const *es_schemas_of(const char *verb)
{
    return find_verb(verb) ? find_verb(verb)->schemas : NULL;
}

const char *es_title_of(const char *verb)
{
    return find_verb(verb) ? find_verb(verb)->title : NULL;
}
