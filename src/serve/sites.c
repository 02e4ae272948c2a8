#include "serve/sites.h"

static EsTable *keep(const EsTable *sites, guint bytes, guint count)
{
    EsTable *part = es_table_new(&es_sites_schema);
    const GPtrArray *rows = es_table_rows(sites);
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        EsCell kept[ES_MAX_COLUMNS] = {[ES_SITE_FRAMES] = row[ES_SITE_FRAMES]};
        kept[bytes] = row[bytes];
        kept[count] = row[count];
        kept[es_sites_schema.columns[bytes].samples] = row[es_sites_schema.columns[bytes].samples];
        if (row[bytes].number)
            es_table_add(part, kept);
    }
    return part;
}

EsTable *es_sites_allocated(const EsTable *sites)
{
    return keep(sites, ES_SITE_BYTES, ES_SITE_COUNT);
}

EsTable *es_sites_alive(const EsTable *sites)
{
    return keep(sites, ES_SITE_LIVE_BYTES, ES_SITE_LIVE_COUNT);
}
