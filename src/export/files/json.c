#include "export/view.h"
#include "recording/save.h"

static void write_json(const EsRecording *recording, const EsView *view, FILE *out)
{
    es_recording_save(recording, out);
}

const EsFormat es_json_format = {"json",
                                 {".json", ".jsonl"},
                                 write_json,
                                 ES_FORMAT_APPENDS | ES_FORMAT_COMPARES | ES_FORMAT_HOLDS_PARTS |
                                     ES_FORMAT_KEEPS_FRAMES};
