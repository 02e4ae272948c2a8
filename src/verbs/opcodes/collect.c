#include <string.h>

#include "sources/probes/source_text.h"
#include "verbs/opcodes/opcodes.h"

static gboolean add_opcode(EsSubscription *sub, guint64 process, const char *name,
                           const char *family, guint64 count)
{
    EsCell row[] = {
        [ES_PROCESS_COLUMN].number = process,
        [ES_OPCODE_NAME].text = name,
        [ES_OPCODE_FAMILY].text = *family ? family : name,
        [ES_OPCODE_COUNT].number = count,
    };
    return es_part_add_row(sub->part, &es_opcodes_schema, row, count);
}

static void add_pair(EsSubscription *sub, const struct es_tally_key *key, guint64 count)
{
    if (!key->key.other)
        return;
    EsCell pair[] = {
        [ES_PROCESS_COLUMN].number = key->process,
        [ES_PAIR_FIRST].text = es_probes_name(sub, key->key.other)->name,
        [ES_PAIR_SECOND].text = es_probes_name(sub, key->key.id)->name,
        [ES_PAIR_COUNT].number = count,
    };
    es_part_add_detail(sub->part, &es_pairs_schema, pair, count);
}

/* A tally counts an opcode (`id`) after another (`other`), which is 0 for a thread's first. So the
 * same tallies give both the opcodes and the pairs. */
static void fold(EsSubscription *sub, const struct es_tally_key *key, const struct es_tally *tally)
{
    if (key->key.tag != EVALSNOOP_KIND_OPCODE)
        return;
    const EsName *opcode = es_probes_name(sub, key->key.id);
    if (add_opcode(sub, key->process, opcode->name, opcode->file, tally->count))
        add_pair(sub, key, tally->count);
}

/* CPython numbers the operators of BINARY_OP in this order, in every version that has it. */
static const char *shown_argument(const char *family, const char *argument)
{
    static const char *const operators[] = {
        "+",  "&",   "//",  "<<", "@",  "*",  "%",  "|",   "**",  ">>", "-",  "/",  "^", "+=",
        "&=", "//=", "<<=", "@=", "*=", "%=", "|=", "**=", ">>=", "-=", "/=", "^=", "[]"};
    guint64 number;
    if (strcmp(family, "BINARY_OP") == 0 &&
        g_ascii_string_to_unsigned(argument, 10, 0, G_N_ELEMENTS(operators) - 1, &number, NULL))
        return operators[number];
    return argument;
}

/* The key is explained at struct evalsnoop_site. Looking up a name can move the others, so each is
 * used up before the next. */
static void describe_site(EsSubscription *sub, const struct evalsnoop_key *key, EsCell *row)
{
    const EsName *instruction = es_probes_name(sub, key->id);
    g_auto(GStrv) words = g_strsplit(instruction->file, " ", 2);
    guint64 unit = (guint64)instruction->line << 16 | key->tag >> EVALSNOOP_TAG_DETAIL_SHIFT;
    row[ES_INSTRUCTION_OPCODE].text = instruction->name;
    row[ES_INSTRUCTION_FAMILY].text = words[0] ? es_intern(words[0]) : instruction->name;
    row[ES_INSTRUCTION_ARGUMENT].text =
        es_intern(words[0] && words[1] ? shown_argument(words[0], words[1]) : "");
    row[ES_INSTRUCTION_OFFSET].number = unit * 2;
    row[ES_INSTRUCTION_LINE].number = key->extra;

    const EsName *function = es_probes_name(sub, key->other);
    row[ES_INSTRUCTION_FUNCTION].text = function->name;
    row[ES_INSTRUCTION_FILE].text = function->file;
    row[ES_INSTRUCTION_FIRST_LINE].number = function->line;

    /* The path of a file that exists is absolute here, as it is in the table of source text. */
    const EsName *file = es_probes_name(sub, key->other + 1);
    if (*file->file == '/')
        row[ES_INSTRUCTION_FILE].text = file->file;
    row[ES_INSTRUCTION_VERSION].text = es_source_text_version(sub, file);
}

static void fold_site(EsSubscription *sub, const struct es_tally_key *key,
                      const struct es_tally *tally)
{
    if (key->key.tag == EVALSNOOP_KIND_OPCODE)
        add_pair(sub, key, tally->count);
    if ((key->key.tag & EVALSNOOP_TAG_KIND) != EVALSNOOP_KIND_SITE)
        return;
    EsCell row[] = {
        [ES_PROCESS_COLUMN].number = key->process,
        [ES_INSTRUCTION_COUNT].number = tally->count,
        [ES_INSTRUCTION_MISSES].number = tally->sum[0],
        [ES_INSTRUCTION_GENERAL].number = key->key.tag & EVALSNOOP_TAG_GENERAL ? tally->count : 0,
    };
    describe_site(sub, &key->key, row);
    if (!tally->count || add_opcode(sub, key->process, row[ES_INSTRUCTION_OPCODE].text,
                                    row[ES_INSTRUCTION_FAMILY].text, tally->count))
        es_part_add_detail(sub->part, &es_instructions_schema, row, tally->count);
}

static void ask_for_pairs(const EsConfig *config, struct evalsnoop_slot *request)
{
    if (((const EsOpcodesConfig *)config)->pairs)
        request->features |= EVALSNOOP_FEATURE_OPCODES;
}

static const EsProbeConsumer consumer = {.features = EVALSNOOP_FEATURE_OPCODES, .fold = fold};
static const EsProbeConsumer site_consumer = {.features = EVALSNOOP_FEATURE_SITES,
                                              .configure = ask_for_pairs,
                                              .fold = fold_site,
                                              ES_KEEPS_SOURCE_TEXT};

const EsNeed es_opcodes_needs[] = {{&es_probes_source, &consumer}, {NULL}};
const EsNeed es_instructions_needs[] = {{&es_probes_source, &site_consumer}, {NULL}};
