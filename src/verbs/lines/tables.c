#include "recording/columns.h"
#include "verbs/lines/lines.h"

// clang-format off
const EsSchema es_lines_schema = {
    "lines", "The lines that ran most", "Lines of all files together.",
    .rank = ES_LINE_COUNT,
    .columns = {
        PROCESS,
        [ES_LINE_FILE] = TEXT("file", "File"),
        [ES_LINE_VERSION] = ES_VERSION_COLUMN,
        [ES_LINE_NUMBER] = NUMBER("line", "Line"),
        [ES_LINE_COUNT] = SUM("count", "Count",
            "Executions, counted as sys.settrace would report them.", "line{s} executed"),
    },
};
// clang-format on
