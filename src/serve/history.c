#include "serve/history.h"

#include "base/units.h"
#include "recording/merge.h"
#include "verbs/allocs/allocs.h"

#define SLICE_NS (10 * ES_SECOND)

enum {
    SLICES = 6,
    MAX_PROCESSES = 500,
};

void es_history_clear(EsHistory *history)
{
    g_queue_clear_full(&history->slices, (GDestroyNotify)es_recording_free);
}

static void add_part(const EsHistory *history, EsRecording *into, const EsRecording *from)
{
    es_recording_add_header(into, from, MAX_PROCESSES);
    for (guint i = 0; i < from->tables->len; i++) {
        /* What is alive is left out: it is a snapshot, which does not add up over time. */
        const EsTable *table = from->tables->pdata[i];
        const EsSchema *schema = es_table_schema(table);
        g_autoptr(EsTable) allocated =
            schema == &es_sites_schema ? es_sites_only(table, ES_SITE_BYTES, ES_SITE_COUNT) : NULL;
        if (schema != &es_live_schema)
            es_recording_add_rows(into, allocated ? allocated : table, 1, history->max_rows);
    }
}

static void add(const EsHistory *history, EsRecording *into, const EsRecording *from)
{
    es_recording_add_header(into, from, MAX_PROCESSES);
    for (guint i = 0; i < from->parts->len; i++) {
        const EsRecording *part = from->parts->pdata[i];
        if (!es_recording_part(into, part->contents))
            g_ptr_array_add(into->parts, es_recording_new(part->contents));
        add_part(history, es_recording_part(into, part->contents), part);
    }
}

void es_history_add(EsHistory *history, const EsRecording *recording)
{
    guint64 now = es_now_ns();
    if (!history->slices.length || now - history->slice_began_ns >= SLICE_NS) {
        history->slice_began_ns = now;
        g_queue_push_tail(&history->slices, es_recording_new(&es_record_contents));
        if (history->slices.length > SLICES)
            es_recording_free(g_queue_pop_head(&history->slices));
    }
    add(history, g_queue_peek_tail(&history->slices), recording);
}

EsRecording *es_history_recording(const EsHistory *history)
{
    EsRecording *all = es_recording_new(&es_record_contents);
    for (const GList *at = history->slices.head; at; at = at->next)
        add(history, all, at->data);
    return all;
}
