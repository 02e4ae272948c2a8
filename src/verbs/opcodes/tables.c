#include "recording/columns.h"
#include "verbs/opcodes/opcodes.h"

// clang-format off
const EsSchema es_opcodes_schema = {
    "opcodes", "Opcodes", "Every instruction that the interpreter dispatched.",
    .rank = ES_OPCODE_COUNT, .profile_weight = ES_OPCODE_COUNT,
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
// clang-format on
