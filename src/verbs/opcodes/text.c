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
    const EsOpcodesConfig *config = text->view->config;
    const EsTable *table = es_text_table(text, &es_opcodes_schema);
    if (table)
        print_table(text, table, opcodes);
    const EsTable *paired = es_text_table(text, &es_pairs_schema);
    if (paired && (!table || config->pairs))
        print_table(text, paired, pairs);
    const EsTable *sites = es_text_table(text, &es_instructions_schema);
    if (sites && es_table_size(sites))
        es_print_sites(text, sites);
    else if (sites && (config->sites || config->lines || text->view->table))
        fputs("\nNo instructions were counted; that takes --sites, --lines or -f while tracing.\n",
              text->out);
}
