/* The table of sites, summed up in the ways that reports show it. */
#pragma once

#include "verbs/opcodes/opcodes.h"

typedef enum {
    ES_BY_FUNCTION,    /* the line is its first */
    ES_BY_LINE,        /* within a function */
    ES_BY_INSTRUCTION, /* the opcode is the family */
} EsSiteGrouping;

/* A table of the same schema, with all processes together. The keys that the grouping does not use
 * are empty. */
EsTable *es_sites_grouped(const EsTable *sites, EsSiteGrouping grouping);

/* The rows of a table by instruction that miss or stay general more than warming up explains, the
 * worst first. */
GPtrArray *es_sites_in_trouble(const EsTable *instructions);

/* What that usually means, for one of those rows. */
const char *es_site_advice(const EsCell *row);

/* The recording's source text, for es_source_of_site() and g_hash_table_unref(). */
GHashTable *es_index_source(const EsRecording *recording);
/* The text of the row's line, or NULL. */
const char *es_source_of_site(GHashTable *index, const EsCell *row);

/* Tells the page, under "specialising", of those rows and of the families that specialise. */
void es_sites_describe(const EsRecording *recording, json_t *guide);
