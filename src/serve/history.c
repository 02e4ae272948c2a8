#include "serve/history.h"

#include <string.h>

#include "base/units.h"
#include "recording/merge.h"
#include "verbs/allocs/allocs.h"

#define SLICE_NS (10 * ES_SECOND)

enum {
    MAX_PROCESSES = 500, /* of one service in one slice */
};

void es_history_clear(EsHistory *history)
{
    for (guint i = 0; i < ES_HISTORY_SLICES; i++)
        g_clear_pointer(&history->slices[i], es_recording_free);
}

void es_history_expire(EsHistory *history)
{
    guint64 now = es_now_ns() / SLICE_NS;
    for (guint64 age = MIN(now - history->newest, ES_HISTORY_SLICES); age; age--) {
        g_clear_pointer(&history->slices[ES_HISTORY_SLICES - 1], es_recording_free);
        memmove(history->slices + 1, history->slices, (ES_HISTORY_SLICES - 1) * sizeof(gpointer));
        history->slices[0] = NULL;
    }
    history->newest = now;
}

static EsRecording *newest_slice(EsHistory *history)
{
    es_history_expire(history);
    if (!history->slices[0])
        history->slices[0] = es_recording_new(&es_record_contents);
    return history->slices[0];
}

static EsRecording *part_of(EsRecording *whole, const EsContents *contents)
{
    if (!es_recording_part(whole, contents))
        g_ptr_array_add(whole->parts, es_recording_new(contents));
    return es_recording_part(whole, contents);
}

void es_history_add_header(EsHistory *history, const EsRecording *whole)
{
    EsRecording *slice = newest_slice(history);
    es_recording_add_header(slice, whole, 0);
    for (guint i = 0; i < whole->parts->len; i++) {
        const EsRecording *part = whole->parts->pdata[i];
        es_recording_add_header(part_of(slice, part->contents), part, 0);
    }
}

/* A process is copied again only if what is known of it has changed. */
void es_history_add_process(EsHistory *history, const EsContents *contents,
                            const EsProcessInfo *process)
{
    EsRecording *part = part_of(newest_slice(history), contents);
    const EsProcessInfo *known = g_tree_lookup(part->processes, &process->id);
    if (known ? known->has_agent != process->has_agent ||
                    known->is_unprobed != process->is_unprobed ||
                    known->lacks_gil != process->lacks_gil
              : g_tree_nnodes(part->processes) < MAX_PROCESSES)
        es_recording_copy_process(part, process);
}

/* What is held is left out: it is a snapshot, which does not add up over time. */
void es_history_add_rows(EsHistory *history, const EsContents *contents, const EsTable *table,
                         guint max_rows)
{
    g_autoptr(EsTable) allocated = es_table_schema(table) == &es_sites_schema
                                       ? es_sites_only(table, ES_SITE_BYTES, ES_SITE_COUNT)
                                       : NULL;
    es_recording_add_rows(part_of(newest_slice(history), contents), allocated ? allocated : table,
                          1, max_rows);
}

void es_history_read(const EsHistory *history, EsRecording *into)
{
    for (int age = ES_HISTORY_SLICES - 1; age >= 0; age--) {
        const EsRecording *slice = history->slices[age];
        if (!slice)
            continue;
        es_recording_add_header(into, slice, 0);
        for (guint i = 0; i < slice->parts->len; i++) {
            const EsRecording *part = slice->parts->pdata[i];
            es_recording_merge(part_of(into, part->contents), part, G_MAXUINT);
            for (GTreeNode *at = g_tree_node_first(part->processes); at; at = g_tree_node_next(at))
                es_recording_copy_process(into, g_tree_node_value(at));
        }
    }
}
