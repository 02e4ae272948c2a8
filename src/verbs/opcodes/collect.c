#include "verbs/opcodes/opcodes.h"

/* A tally counts an opcode (`id`) after another (`other`), which is 0 for a thread's first. So the
 * same tallies give both the opcodes and the pairs. */
static void fold(EsSubscription *sub, const struct es_tally_key *key, const struct es_tally *tally)
{
    if (key->key.tag != EVALSNOOP_KIND_OPCODE)
        return;
    const EsName *opcode = es_probes_name(sub, key->key.id);
    EsCell row[] = {
        [ES_PROCESS_COLUMN].number = key->process,
        [ES_OPCODE_NAME].text = opcode->name,
        [ES_OPCODE_FAMILY].text = *opcode->file ? opcode->file : opcode->name,
        [ES_OPCODE_COUNT].number = tally->count,
    };
    if (!es_part_add_row(sub->part, &es_opcodes_schema, row, tally->count) || !key->key.other)
        return;
    EsCell pair[] = {
        [ES_PROCESS_COLUMN].number = key->process,
        [ES_PAIR_FIRST].text = es_probes_name(sub, key->key.other)->name,
        [ES_PAIR_SECOND].text = opcode->name,
        [ES_PAIR_COUNT].number = tally->count,
    };
    es_part_add_detail(sub->part, &es_pairs_schema, pair, tally->count);
}

static const EsProbeConsumer consumer = {.features = EVALSNOOP_FEATURE_OPCODES, .fold = fold};

const EsNeed es_opcodes_needs[] = {{&es_probes_source, &consumer}, {NULL}};
