#include "recording/columns.h"
#include "verbs/gc/gc.h"

// clang-format off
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
// clang-format on
