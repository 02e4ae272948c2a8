#include "serve/history.h"

#include "base/units.h"
#include "recording/merge.h"
#include "serve/sites.h"

#define SLICE_NS (10 * ES_SECOND)
#define TITLE "last minute"

enum {
    SLICES = 6,
    MAX_PROCESSES = 500,
};

struct EsHistory {
    GQueue slices; /* EsRecording, the newest last */
    guint64 slice_began_ns;
    guint max_rows;
    /* Four verbs call a table "stacks", and one recording cannot. */
    EsSchema sites, pauses, holders;
};

EsHistory *es_history_new(guint max_rows)
{
    EsHistory *history = g_new0(EsHistory, 1);
    history->max_rows = max_rows;
    history->sites = es_sites_schema;
    history->sites.name = "allocation_sites";
    history->pauses = es_pauses_schema;
    history->pauses.name = "gc_pauses";
    history->holders = es_holders_schema;
    history->holders.name = "gil_holders";
    return history;
}

void es_history_free(EsHistory *history)
{
    g_queue_clear_full(&history->slices, (GDestroyNotify)es_recording_free);
    g_free(history);
}

/* NULL if the table can go in as it is. */
static EsTable *renamed(const EsHistory *history, const EsTable *table)
{
    const EsSchema *schema = es_table_schema(table);
    if (schema == &es_sites_schema)
        return es_sites_allocated(table, &history->sites);
    if (schema != &es_pauses_schema && schema != &es_holders_schema)
        return NULL;
    EsTable *copy =
        es_table_new(schema == &es_pauses_schema ? &history->pauses : &history->holders);
    es_table_merge(copy, table);
    return copy;
}

static void add(const EsHistory *history, EsRecording *into, const EsRecording *from)
{
    es_recording_add_header(into, from, MAX_PROCESSES);
    for (guint i = 0; i < from->tables->len; i++) {
        const EsTable *table = from->tables->pdata[i];
        g_autoptr(EsTable) copy = renamed(history, table);
        if (es_table_schema(table) != &es_live_schema) /* a snapshot does not add up */
            es_recording_add_rows(into, copy ? copy : table, 1, history->max_rows);
    }
}

void es_history_add(EsHistory *history, const EsRecording *recording)
{
    guint64 now = es_now_ns();
    if (!history->slices.length || now - history->slice_began_ns >= SLICE_NS) {
        history->slice_began_ns = now;
        g_queue_push_tail(&history->slices, es_recording_new(TITLE));
        if (history->slices.length > SLICES)
            es_recording_free(g_queue_pop_head(&history->slices));
    }
    add(history, g_queue_peek_tail(&history->slices), recording);
}

EsRecording *es_history_recording(const EsHistory *history)
{
    EsRecording *all = es_recording_new(TITLE);
    for (const GList *at = history->slices.head; at; at = at->next)
        add(history, all, at->data);
    return all;
}
