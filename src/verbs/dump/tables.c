#include "recording/columns.h"
#include "verbs/dump/dump.h"

// clang-format off
#define DOING(states)                                                                           \
    PROCESS,                                                                                    \
    [ES_DUMP_NAME] = TEXT("name", "Name", .traits = ES_COLUMN_QUALIFIES),                       \
    [ES_DUMP_ID] = NUMBER("id", "ID", "The address of its object; for a thread, of its state.", \
        .traits = ES_COLUMN_QUALIFIES),                                                         \
    [ES_DUMP_TID] = TID("The thread that runs it, or 0 if there is none."),                     \
    [ES_DUMP_STATE] = TEXT("state", "State", states),                                           \
    [ES_DUMP_LABEL] = TEXT("label", "Label", "The value of the ContextVar that --label names.", \
        .traits = ES_COLUMN_QUALIFIES),                                                         \
    [ES_DUMP_FRAMES] = FRAMES

const EsSchema es_dump_threads_schema = {
    "threads", "Threads", "Each stack ends with its innermost call.",
    .rank = ES_DUMP_COUNT,
    .columns = {
        DOING("What the kernel says of it."),
        [ES_DUMP_MARK] = NUMBER("holds_gil", "Holds the GIL"),
        [ES_DUMP_COUNT] = SUM("count", "Threads", "All threads, Python's or not.", "thread{s}"),
    },
};

const EsSchema es_dump_tasks_schema = {
    "tasks", "Tasks", "A task stands under one that awaits it.",
    .rank = ES_DUMP_COUNT,
    .columns = {
        DOING("Running; awaiting; or ready, and waiting only for its loop."),
        [ES_DUMP_MARK] = NUMBER("cycle", "Cycle",
            "Tasks that await each other have the same number here, and the rest have 0."),
        [ES_DUMP_COUNT] = SUM("count", "Tasks", "The asyncio tasks that are not done.", "task{s}"),
    },
};

const EsSchema es_dump_greenlets_schema = {
    "greenlets", "Greenlets", "Each stack ends where the greenlet runs, or has switched away.",
    .rank = ES_DUMP_GREENLET_COUNT,
    .columns = {
        DOING("Running or suspended."),
        [ES_DUMP_GREENLET_COUNT] = SUM("count", "Greenlets",
            "The greenlets that have begun and not ended.", "greenlet{s}"),
    },
};

const EsSchema es_dump_awaits_schema = {
    "awaits", "Awaits", "Which task waits for which.",
    .rank = ES_AWAIT_COUNT, .is_auxiliary = TRUE,
    .columns = {
        PROCESS,
        [ES_AWAIT_WAITER] = NUMBER("waiter", "Waiter"),
        [ES_AWAIT_AWAITED] = NUMBER("awaited", "Awaited"),
        [ES_AWAIT_COUNT] = SUM("count", "Count"),
    },
};

const EsSchema es_dump_source_schema = {
    "source", "Source", "The lines that the frames are at.",
    .rank = ES_DUMP_SOURCE_COUNT, .is_auxiliary = TRUE,
    .columns = {
        PROCESS,
        [ES_DUMP_SOURCE_FILE] = TEXT("file", "File"),
        [ES_DUMP_SOURCE_LINE] = NUMBER("line", "Line"),
        [ES_DUMP_SOURCE_TEXT] = TEXT("text", "Text"),
        [ES_DUMP_SOURCE_CHANGED] = NUMBER("changed", "Changed",
            "1 if the file was written after the program began."),
        [ES_DUMP_SOURCE_COUNT] = SUM("count", "Count"),
    },
};
// clang-format on
