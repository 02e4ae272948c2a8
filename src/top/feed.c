#include "top/feed.h"

#include <string.h>

#include "recording/merge.h"
#include "verbs/profile/profile.h"

static gboolean has_in_focus(const EsFocus *focus, guint64 id, const EsService *service)
{
    return focus->process ? id == focus->process
                          : !focus->service || service->name == focus->service;
}

static gboolean is_wanted(const EsProcess *process, const void *focus)
{
    return has_in_focus(focus, process->id, &process->service);
}

EsFeed *es_feed_new(EsSession *session, const EsVerb *verb, const EsTuning *tuning, EsFocus focus,
                    gboolean per_process, GError **error)
{
    g_autoptr(GPtrArray) plans = g_ptr_array_new_with_free_func(g_free);
    EsPlan *plan = es_tuned_plan(verb, tuning);
    g_ptr_array_add(plans, plan);
    /* Processes that start later are traced whatever the focus, so rows must tell whose they are.
     * The sampler knows that anyway, and it tells where a function's source can be read. */
    plan->config->per_process = per_process || focus.service || verb == &es_profile_verb;
    EsCapture *capture = es_session_start_for(session, plans, is_wanted, &focus, error);
    if (!capture)
        return NULL;
    EsFeed *feed = g_new(EsFeed, 1);
    *feed = (EsFeed){session,
                     focus,
                     per_process,
                     tuning->max_entries * ES_DETAILS_PER_ENTRY,
                     capture,
                     .members = g_hash_table_new(NULL, NULL),
                     .runners = g_hash_table_new(NULL, NULL)};
    return feed;
}

void es_feed_free(EsFeed *feed)
{
    if (feed->capture) { /* only a last take frees its slot in each process at once */
        es_recording_free(es_session_take(feed->session, feed->capture, TRUE));
        es_session_stop(feed->session, feed->capture);
    }
    g_clear_pointer(&feed->total, es_recording_free);
    g_hash_table_unref(feed->members);
    g_hash_table_unref(feed->runners);
    g_free(feed);
}

static void note_runner(EsFeed *feed, const EsStack *stack, guint64 process)
{
    for (guint i = 0; i < stack->depth; i++)
        g_hash_table_insert(feed->runners, (gpointer)es_frame_function(stack->frames[i]),
                            GSIZE_TO_POINTER(process));
}

static void add_rows_in_focus(EsFeed *feed, EsRecording *into, const EsTable *from)
{
    const EsSchema *schema = es_table_schema(from);
    const GPtrArray *rows = es_table_rows(from);
    gsize columns = 0;
    while (schema->columns[columns].name)
        columns++;
    for (guint i = 0; i < rows->len; i++) {
        EsCell row[ES_MAX_COLUMNS] = {{0}};
        memcpy(row, rows->pdata[i], columns * sizeof *row);
        guint64 process = row[ES_PROCESS_COLUMN].number;
        if (feed->focus.service && !g_hash_table_contains(feed->members, GSIZE_TO_POINTER(process)))
            continue;
        if (schema == &es_samples_schema)
            note_runner(feed, row[ES_PROFILE_FRAMES].stack, process);
        if (!feed->per_process)
            row[ES_PROCESS_COLUMN].number = 0;
        es_table_add(es_recording_table(into, schema), row);
    }
}

static EsRecording *narrowed(EsFeed *feed, const EsRecording *all)
{
    EsRecording *part = es_recording_new_like(all);
    es_recording_add_loss(part, all);
    if (!feed->per_process)
        json_object_del(part->settings, "per-process");
    for (GTreeNode *at = g_tree_node_first(all->processes); at; at = g_tree_node_next(at)) {
        const EsProcessInfo *process = g_tree_node_value(at);
        if (!has_in_focus(&feed->focus, process->id, &process->service))
            continue;
        es_recording_copy_process(part, process);
        if (feed->focus.service)
            g_hash_table_add(feed->members, GSIZE_TO_POINTER(process->id));
    }
    for (guint i = 0; i < all->tables->len; i++)
        add_rows_in_focus(feed, part, all->tables->pdata[i]);
    return part;
}

EsRecording *es_feed_take(EsFeed *feed, gboolean last)
{
    g_autoptr(EsRecording) whole = es_session_take(feed->session, feed->capture, last);
    if (last)
        es_session_stop(feed->session, g_steal_pointer(&feed->capture));
    EsRecording *latest = narrowed(feed, whole->parts->pdata[0]);
    if (!feed->total)
        feed->total = es_recording_new_like(latest);
    es_recording_merge(feed->total, latest, feed->max_rows);
    return latest;
}
