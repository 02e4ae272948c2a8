#include "recording/columns.h"
#include "verbs/gil/gil.h"

// clang-format off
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
            "The time for which it had the GIL, whether or not another thread wanted it.",
            .traits = ES_COLUMN_PROBED),
        [ES_THREAD_HOLDS] = SUM("holds", "Times taken", "How often it took the GIL.",
            .traits = ES_COLUMN_PROBED),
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
            "The time for which it held the GIL while at least one other thread waited. With probes, "
            "the total is exact, and that of holds under 1 ms is shared out among sampled stacks.",
            .samples = ES_HOLDER_SAMPLES, .sample_worth = 1000000),
        [ES_HOLDER_HOLDS] = SUM("holds", "Contended holds",
            "The holds during which another thread waited.", .samples = ES_HOLDER_SAMPLES),
        [ES_HOLDER_SAMPLES] = SAMPLES("samples", "Samples", "the part of short holds"),
    },
};
// clang-format on
