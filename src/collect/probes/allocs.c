#include "collect/probes/probes.h"

static void fold(EsProbes *probes, const struct es_tally_key *key, const struct es_tally *tally)
{
    if (key->key.tag == EVALSNOOP_KIND_OBJECT) {
        const EsName *type = es_probes_name(probes, key->key.id);
        EsCell row[] = {
            [ES_PROCESS_COLUMN].number = key->process, [ES_TYPE_NAME].text = type->name,
            [ES_TYPE_MODULE].text = type->file,        [ES_TYPE_COUNT].number = tally->count,
            [ES_TYPE_BYTES].number = tally->sum[0],
        };
        es_probes_add_row(probes, &es_types_schema, row, tally->count);
    } else if (key->key.tag == EVALSNOOP_KIND_REQUEST) {
        EsCell row[] = {
            [ES_PROCESS_COLUMN].number = key->process,
            [ES_SIZE_MAX_BYTES].number = key->key.id,
            [ES_SIZE_COUNT].number = tally->count,
            [ES_SIZE_BYTES].number = tally->sum[0],
        };
        es_probes_add_row(probes, &es_sizes_schema, row, tally->count);
    }
}

static const EsProbeVerb verb = {.features = EVALSNOOP_FEATURE_ALLOCS, .fold = fold};

const EsCollector es_allocs_collector = ES_PROBE_COLLECTOR(&verb);
