#include "verbs/lines/lines.h"

static void fold(EsSubscription *sub, const struct es_tally_key *key, const struct es_tally *tally)
{
    gboolean ran = key->key.tag == EVALSNOOP_KIND_LINE;
    if (!ran && key->key.tag != EVALSNOOP_KIND_EXECUTABLE)
        return;
    const EsName *file = es_probes_name(sub, key->key.id);
    EsCell row[] = {
        [ES_PROCESS_COLUMN].number = key->process,
        [ES_LINE_FILE].text = *file->file ? file->file : file->name,
        [ES_LINE_VERSION].text = es_source_text_version(sub, file),
        [ES_LINE_NUMBER].number = key->key.other,
        [ES_LINE_COUNT].number = ran ? tally->count : 0,
    };
    if (ran)
        es_part_add_row(sub->part, &es_lines_schema, row, tally->count);
    else
        es_part_add_detail(sub->part, &es_lines_schema, row, 1);
}

static const EsProbeConsumer consumer = {
    .features = EVALSNOOP_FEATURE_LINES, .fold = fold, ES_KEEPS_SOURCE_TEXT};

const EsNeed es_lines_needs[] = {{&es_probes_source, &consumer}, {NULL}};
