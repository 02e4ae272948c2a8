#include "serve/allocations.h"

#include "recording/merge.h"
#include "verbs/allocs/allocs.h"

void es_allocations_clear_held(EsAllocations *allocations)
{
    g_clear_pointer(&allocations->held, es_table_free);
}

void es_allocations_clear(EsAllocations *allocations)
{
    g_clear_pointer(&allocations->made, es_table_free);
    es_allocations_clear_held(allocations);
}

/* Adds the row's stack with one estimate of it. Returns how many samples found no room. */
static guint64 add(EsTable **table, const EsCell *row, guint bytes, guint count, guint max_rows)
{
    if (!row[bytes].number)
        return 0;
    guint samples = es_sites_schema.columns[bytes].samples;
    EsCell kept[ES_MAX_COLUMNS] = {[ES_SITE_FRAMES] = row[ES_SITE_FRAMES]};
    kept[bytes] = row[bytes];
    kept[count] = row[count];
    kept[samples] = row[samples];
    if (!*table)
        *table = es_table_new(&es_sites_schema);
    return es_table_add_within(*table, kept, max_rows) ? 0 : row[samples].number;
}

void es_allocations_add_made(EsAllocations *allocations, const EsCell *row, guint max_rows)
{
    allocations->lost += add(&allocations->made, row, ES_SITE_BYTES, ES_SITE_COUNT, max_rows);
}

void es_allocations_add_held(EsAllocations *allocations, const EsCell *row)
{
    add(&allocations->held, row, ES_SITE_LIVE_BYTES, ES_SITE_LIVE_COUNT, G_MAXUINT);
}

void es_allocations_merge(EsAllocations *into, const EsAllocations *from, guint max_rows)
{
    into->lost += from->lost;
    for (guint i = 0; from->made && i < es_table_size(from->made); i++)
        es_allocations_add_made(into, es_table_rows(from->made)->pdata[i], max_rows);
}

void es_allocations_read(const EsAllocations *allocations, EsRecording *into)
{
    if (allocations->made)
        es_recording_add_rows(into, allocations->made, 1, G_MAXUINT);
    if (allocations->held)
        es_recording_add_rows(into, allocations->held, 1, G_MAXUINT);
    es_recording_lose(into, ES_LOSS_TABLE_FULL, allocations->lost);
}
