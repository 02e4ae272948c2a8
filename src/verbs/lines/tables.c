#include "recording/columns.h"
#include "verbs/lines/lines.h"

// clang-format off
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

const EsSchema es_source_lines_schema = {
    "source", "Source", "A line is missed if it has code that never ran.",
    .rank = ES_SOURCE_COPIES, .is_of_files = TRUE,
    .columns = {
        PROCESS,
        [ES_SOURCE_FILE] = TEXT("file", "File"),
        [ES_SOURCE_VERSION] = VERSION,
        [ES_SOURCE_LINE] = NUMBER("line", "Line"),
        [ES_SOURCE_TEXT] = TEXT("text", "Text"),
        [ES_SOURCE_COPIES] = SUM("copies", "Copies"),
    },
};
// clang-format on
