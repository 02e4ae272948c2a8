#include "verbs/opcodes/groups.h"

#include <string.h>

#include "sources/probes/source_text.h"
#include "verbs/opcodes/advice.h"

enum {
    WARM_UP = 16, /* an instruction runs about this often, at most, before it is specialised */
};

EsTable *es_sites_grouped(const EsTable *sites, EsSiteGrouping grouping)
{
    EsTable *grouped = es_table_new(&es_instructions_schema);
    const GPtrArray *rows = es_table_rows(sites);
    const char *none = es_intern("");
    for (guint i = 0; i < rows->len; i++) {
        EsCell row[ES_INSTRUCTION_GENERAL + 1];
        memcpy(row, rows->pdata[i], sizeof row);
        row[ES_PROCESS_COLUMN].number = 0;
        if (grouping != ES_BY_INSTRUCTION) {
            row[ES_INSTRUCTION_FAMILY].text = row[ES_INSTRUCTION_ARGUMENT].text = none;
            row[ES_INSTRUCTION_OFFSET].number = 0;
        }
        row[ES_INSTRUCTION_OPCODE] = row[ES_INSTRUCTION_FAMILY];
        if (grouping == ES_BY_FUNCTION)
            row[ES_INSTRUCTION_LINE] = row[ES_INSTRUCTION_FIRST_LINE];
        es_table_add(grouped, row);
    }
    return grouped;
}

/* How often the instruction has taken the slow way, or 0 if that is too seldom to matter. */
static guint64 trouble_of(const EsCell *row, guint unused)
{
    guint64 slow = row[ES_INSTRUCTION_MISSES].number + row[ES_INSTRUCTION_GENERAL].number;
    return slow > WARM_UP && slow >= row[ES_INSTRUCTION_COUNT].number / 100 ? slow : 0;
}

GPtrArray *es_sites_in_trouble(const EsTable *instructions)
{
    GPtrArray *rows = es_table_sorted_by(instructions, trouble_of, 0);
    while (rows->len && !trouble_of(rows->pdata[rows->len - 1], 0))
        g_ptr_array_set_size(rows, (int)rows->len - 1);
    return rows;
}

/* After a run of misses, an instruction may stay general for a while. So misses are the cause even
 * if they are somewhat fewer. */
const char *es_site_advice(const EsCell *row)
{
    return es_advice_for(row[ES_INSTRUCTION_FAMILY].text,
                         row[ES_INSTRUCTION_MISSES].number >
                             row[ES_INSTRUCTION_GENERAL].number / 4);
}

/* The texts are interned, so their addresses stand for them. */
static char *key_of_line(const char *file, const char *version, guint64 line)
{
    return g_strdup_printf("%p %p %" G_GUINT64_FORMAT, (const void *)file, (const void *)version,
                           line);
}

GHashTable *es_index_source(const EsRecording *recording)
{
    GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const GPtrArray *rows = es_table_rows(es_recording_table(recording, &es_source_lines_schema));
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        g_hash_table_insert(index,
                            key_of_line(row[ES_SOURCE_FILE].text, row[ES_SOURCE_VERSION].text,
                                        row[ES_SOURCE_LINE].number),
                            (char *)row[ES_SOURCE_TEXT].text);
    }
    return index;
}

const char *es_source_of_site(GHashTable *index, const EsCell *row)
{
    g_autofree char *key =
        key_of_line(row[ES_INSTRUCTION_FILE].text, row[ES_INSTRUCTION_VERSION].text,
                    row[ES_INSTRUCTION_LINE].number);
    return g_hash_table_lookup(index, key);
}

static json_t *describe_trouble(const EsCell *row)
{
    json_t *object = json_pack("{ss}", "advice", es_site_advice(row));
    for (guint i = ES_INSTRUCTION_FUNCTION; i <= ES_INSTRUCTION_GENERAL; i++) {
        const EsColumn *column = &es_instructions_schema.columns[i];
        json_object_set_new(object, column->name,
                            column->kind == ES_COLUMN_TEXT ? json_string(row[i].text)
                                                           : json_real((double)row[i].number));
    }
    return object;
}

void es_sites_describe(const EsRecording *recording, json_t *guide)
{
    g_autoptr(EsTable) instructions =
        es_sites_grouped(es_recording_table(recording, &es_instructions_schema), ES_BY_INSTRUCTION);
    g_autoptr(GPtrArray) troubled = es_sites_in_trouble(instructions);
    json_t *trouble = json_array(), *families = json_object(), *problems = json_object();
    for (guint i = 0; i < troubled->len; i++)
        json_array_append_new(trouble, describe_trouble(troubled->pdata[i]));
    const GPtrArray *rows = es_table_rows(instructions);
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        const char *version = row[ES_INSTRUCTION_VERSION].text;
        if (es_family_specialises(row[ES_INSTRUCTION_FAMILY].text))
            json_object_set_new(families, row[ES_INSTRUCTION_FAMILY].text, json_true());
        if (es_source_text_problem(version))
            json_object_set_new(problems, version, json_string(es_source_text_problem(version)));
    }
    json_object_set_new(
        guide, "specialising",
        json_pack("{so so so}", "trouble", trouble, "families", families, "problems", problems));
}
