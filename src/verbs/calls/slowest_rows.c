/* Which of the slowest calls stay, and which awaits are theirs. */
#include <string.h>

#include "verbs/calls/slowest.h"

/* Texts are interned, so the first cells of two rows can be compared as bytes. */
static GBytes *key_of(const EsCell *row, guint first, guint last)
{
    return g_bytes_new_static(row + first, (last + 1 - first) * sizeof *row);
}

static GHashTable *new_index(void)
{
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
}

GHashTable *es_slowest_awaits(const EsRecording *recording)
{
    GHashTable *by_row = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_key = new_index();
    const GPtrArray *calls = es_table_rows(es_recording_table(recording, &es_slowest_schema));
    for (guint i = 0; i < calls->len; i++) {
        GPtrArray *list = g_ptr_array_new();
        g_hash_table_insert(by_row, calls->pdata[i], list);
        g_hash_table_insert(by_key, key_of(calls->pdata[i], ES_PROCESS_COLUMN, ES_SLOW_TID), list);
    }
    g_autoptr(GPtrArray) awaits = es_table_sorted(
        es_recording_table(recording, &es_slowest_awaits_schema), ES_SLOW_AWAIT_TIME);
    for (guint i = 0; i < awaits->len; i++) {
        g_autoptr(GBytes) key = key_of(awaits->pdata[i], ES_PROCESS_COLUMN, ES_SLOW_TID);
        GPtrArray *list = g_hash_table_lookup(by_key, key);
        if (list)
            g_ptr_array_add(list, awaits->pdata[i]);
    }
    return by_row;
}

void es_slowest_trim(EsRecording *recording)
{
    json_int_t places = json_integer_value(json_object_get(recording->settings, "slowest"));
    EsTable *table = es_recording_table(recording, &es_slowest_schema);
    if (places <= 0 || !table || !es_table_size(table))
        return;
    guint first = json_is_true(json_object_get(recording->settings, "per-process"))
                      ? ES_PROCESS_COLUMN
                      : ES_SLOW_NAME;
    g_autoptr(GHashTable) taken = new_index(), awaits = es_slowest_awaits(recording);
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) rows = es_table_sorted(table, ES_SLOW_TOTAL);
    for (guint i = 0; i < rows->len; i++) {
        GBytes *function = key_of(rows->pdata[i], first, ES_SLOW_LINE);
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(taken, function));
        g_hash_table_insert(taken, function, GUINT_TO_POINTER(place + 1));
        if (place >= places)
            continue;
        g_hash_table_add(kept, rows->pdata[i]);
        const GPtrArray *own = g_hash_table_lookup(awaits, rows->pdata[i]);
        for (guint a = 0; a < own->len; a++)
            g_hash_table_add(kept, own->pdata[a]);
    }
    g_hash_table_remove_all(taken); /* its keys lie in the rows */
    es_table_keep(table, kept);
    es_table_keep(es_recording_table(recording, &es_slowest_awaits_schema), kept);
}
