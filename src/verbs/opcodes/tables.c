#include "recording/columns.h"
#include "sources/probes/source_text.h"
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

const EsSchema es_instructions_schema = {
    "sites", "Instructions", "Each instruction, under each opcode that it has had.",
    .rank = ES_INSTRUCTION_COUNT, .names_matches = TRUE,
    .columns = {
        PROCESS,
        [ES_INSTRUCTION_FUNCTION] = TEXT("name", "Function"),
        [ES_INSTRUCTION_FILE] = TEXT("file", "File"),
        [ES_INSTRUCTION_LINE] = NUMBER("line", "Line"),
        [ES_INSTRUCTION_VERSION] = ES_VERSION_COLUMN,
        [ES_INSTRUCTION_FIRST_LINE] = NUMBER("defined_at", "Defined at",
            "The first line of the function.", .traits = ES_COLUMN_QUALIFIES | ES_COLUMN_MINOR),
        [ES_INSTRUCTION_OFFSET] = NUMBER("offset", "Offset",
            "In bytes from the start of the function, as dis gives it.",
            .traits = ES_COLUMN_QUALIFIES),
        [ES_INSTRUCTION_OPCODE] = TEXT("opcode", "Opcode"),
        [ES_INSTRUCTION_FAMILY] = TEXT("family", "Family",
            "The opcode that it is a special form of.",
            .traits = ES_COLUMN_QUALIFIES | ES_COLUMN_MINOR),
        [ES_INSTRUCTION_ARGUMENT] = TEXT("argument", "Argument",
            "The attribute or global that it names, its operator, or else its number.",
            .traits = ES_COLUMN_QUALIFIES),
        [ES_INSTRUCTION_COUNT] = SUM("count", "Count", "Executions, each counted once."),
        [ES_INSTRUCTION_MISSES] = SUM("misses", "Misses",
            "Times that a specialised opcode found other values than it was made for, and fell "
            "back on the general one.", "specialisation{s} missed"),
        [ES_INSTRUCTION_GENERAL] = SUM("unspecialised", "Unspecialised",
            "Executions of the general form of an opcode that has specialised ones."),
    },
};
// clang-format on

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
    guint index;
    g_ptr_array_find(recording->tables, table, &index);
    recording->tables->pdata[index] = folded;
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
