/* What a CPython built with --enable-pystats writes: lines of "KEY : COUNT". */
#include "verbs/opcodes/opcodes.h"

/* The reader splits keys at colons, dots and brackets, so only a plain name may pass as it is. */
static void write_name(const char *before, const char *name, FILE *out)
{
    fputs(before, out);
    for (; *name; name++) {
        if (g_ascii_isalnum(*name) || *name == '_')
            fputc(*name, out);
        else
            fprintf(out, "\\x%02x", (guchar)*name);
    }
}

/* CPython also sums the misses by family, but its reader wants hits and more beside those. */
static void write_misses(const EsTable *sites, FILE *out)
{
    g_autoptr(EsTable) missed = es_table_new(&es_opcodes_schema);
    for (guint i = 0; i < es_table_size(sites); i++) {
        const EsCell *row = es_table_rows(sites)->pdata[i];
        if (row[ES_INSTRUCTION_MISSES].number)
            es_table_add(missed, (EsCell[]){{0},
                                            row[ES_INSTRUCTION_OPCODE],
                                            row[ES_INSTRUCTION_FAMILY],
                                            row[ES_INSTRUCTION_MISSES]});
    }
    g_autoptr(GPtrArray) rows = es_table_sorted(missed, ES_OPCODE_COUNT);
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        write_name("opcode[", row[ES_OPCODE_NAME].text, out);
        fprintf(out, "].specialization.miss : %" G_GUINT64_FORMAT "\n",
                row[ES_OPCODE_COUNT].number);
    }
}

static void write_pystats(const EsRecording *recording, const EsView *view, FILE *out)
{
    g_autoptr(EsTable) opcodes =
        es_table_of_all_processes(es_recording_table(recording, &es_opcodes_schema));
    g_autoptr(GPtrArray) opcode_rows = es_table_sorted(opcodes, ES_OPCODE_COUNT);
    for (guint i = 0; i < opcode_rows->len; i++) {
        const EsCell *row = opcode_rows->pdata[i];
        write_name("opcode[", row[ES_OPCODE_NAME].text, out);
        fprintf(out, "].execution_count : %" G_GUINT64_FORMAT "\n", row[ES_OPCODE_COUNT].number);
    }
    write_misses(es_recording_table(recording, &es_instructions_schema), out);
    g_autoptr(EsTable) pairs =
        es_table_of_all_processes(es_recording_table(recording, &es_pairs_schema));
    g_autoptr(GPtrArray) pair_rows = es_table_sorted(pairs, ES_PAIR_COUNT);
    for (guint i = 0; i < pair_rows->len; i++) {
        const EsCell *row = pair_rows->pdata[i];
        write_name("opcode[", row[ES_PAIR_FIRST].text, out);
        write_name("].pair_count[", row[ES_PAIR_SECOND].text, out);
        fprintf(out, "] : %" G_GUINT64_FORMAT "\n", row[ES_PAIR_COUNT].number);
    }
    for (GTreeNode *at = g_tree_node_first(recording->lost); at; at = g_tree_node_next(at)) {
        write_name("Lost by evalsnoop, ", g_tree_node_key(at), out);
        fprintf(out, " : %" G_GUINT64_FORMAT "\n", *(const guint64 *)g_tree_node_value(at));
    }
}

static gboolean shows(const EsSchema *schema)
{
    return schema == &es_opcodes_schema;
}

const EsFormat es_pystats_format = {
    "pystats", {".pystats"}, write_pystats, ES_FORMAT_APPENDS, shows};
