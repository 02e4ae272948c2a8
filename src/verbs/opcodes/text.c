#include "export/text/listing.h"
#include "verbs/opcodes/opcodes.h"

static void print_table(const EsText *text, const EsTable *table, const EsField *fields)
{
    g_autoptr(GPtrArray) rows = es_table_sorted(table, es_table_schema(table)->rank);
    es_text_headline(text, table);
    es_text_list(text, table, rows, fields);
}

void es_print_opcodes(const EsText *text)
{
    static const EsField opcodes[] = {{ES_OPCODE_NAME},
                                      {ES_OPCODE_COUNT},
                                      ES_FIELD_SHARE(ES_OPCODE_COUNT),
                                      ES_FIELD_BAR(ES_OPCODE_COUNT),
                                      {0}};
    static const EsField pairs[] = {{ES_PAIR_FIRST},
                                    {ES_PAIR_SECOND},
                                    {ES_PAIR_COUNT},
                                    ES_FIELD_SHARE(ES_PAIR_COUNT),
                                    ES_FIELD_BAR(ES_PAIR_COUNT),
                                    {0}};
    const EsTable *table = es_text_table(text, &es_opcodes_schema);
    if (table)
        print_table(text, table, opcodes);
    if (!table || ((const EsOpcodesConfig *)text->view->config)->pairs)
        print_table(text, es_recording_table(text->recording, &es_pairs_schema), pairs);
}
