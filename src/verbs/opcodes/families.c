#include "verbs/opcodes/opcodes.h"

static const char *family_of(GHashTable *families, const char *opcode)
{
    const char *family = g_hash_table_lookup(families, opcode);
    return family ? family : opcode;
}

/* In both tables the two keys are opcode names, and the count follows. */
static void fold(EsRecording *recording, const EsSchema *schema, GHashTable *families)
{
    g_autoptr(EsTable) table = es_recording_table(recording, schema);
    EsTable *folded = es_table_new(schema);
    const GPtrArray *rows = es_table_rows(table);
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        es_table_add(folded, (EsCell[]){
                                 row[ES_PROCESS_COLUMN],
                                 {.text = family_of(families, row[ES_PAIR_FIRST].text)},
                                 {.text = family_of(families, row[ES_PAIR_SECOND].text)},
                                 row[ES_PAIR_COUNT],
                             });
    }
    guint place;
    g_ptr_array_find(recording->tables, table, &place);
    recording->tables->pdata[place] = folded;
}

void es_recording_fold_families(EsRecording *recording)
{
    const EsTable *opcodes = es_recording_table(recording, &es_opcodes_schema);
    if (!opcodes)
        return;
    g_autoptr(GHashTable) families = g_hash_table_new(NULL, NULL);
    const GPtrArray *rows = es_table_rows(opcodes);
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        g_hash_table_insert(families, (char *)row[ES_OPCODE_NAME].text,
                            (char *)row[ES_OPCODE_FAMILY].text);
    }
    fold(recording, &es_opcodes_schema, families);
    fold(recording, &es_pairs_schema, families);
}
