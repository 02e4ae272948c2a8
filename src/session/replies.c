#include "session/replies.h"

#include "base/units.h"
#include "session/control.h"
#include "session/launch.h"

/* The dynamic linker maps a library's data just after its code. */
#define MAPPING_PATIENCE_NS (20 * ES_MILLISECOND)
/* By then the rest is loaded too, or the interpreter will not wait for a tracer for long anyway. */
#define LOADING_PATIENCE_NS (5 * ES_SECOND)

struct EsReplies {
    const EsFollower *follower;
    guint index;
    GHashTable *unsent; /* the EsProcesses that are not loaded far enough for their last reply */
    guint64 latest_unsent_ns;
    guint timer;
};

EsReplies *es_replies_new(const EsFollower *follower)
{
    EsReplies *replies = g_new(EsReplies, 1);
    *replies = (EsReplies){follower, es_launcher_index(), g_hash_table_new(NULL, NULL)};
    return replies;
}

void es_replies_free(EsReplies *replies)
{
    g_clear_handle_id(&replies->timer, g_source_remove);
    g_hash_table_unref(replies->unsent);
    g_free(replies);
}

static gboolean may_wait(const EsProcess *process)
{
    const EsImage *image = process->interpreter.provider.image;
    return process->origin == ES_ORIGIN_EXEC && image && image->probes.abi == EVALSNOOP_ABI;
}

/* An interpreter that cannot see us in /proc learns only from this reply that it should wait. So
 * this waits briefly for its control block to be mapped. */
void es_replies_begin(EsReplies *replies, const EsProcess *process)
{
    guint64 deadline = es_now_ns() + MAPPING_PATIENCE_NS;
    while (may_wait(process) && es_follower_is_current(replies->follower, process)) {
        g_autoptr(EsControl) control = es_control_open(replies->follower, process, NULL);
        if (control)
            es_control_reply(control, process, replies->index, EVALSNOOP_REPLY_ATTACHING);
        if (control || es_now_ns() > deadline)
            return;
        g_usleep(100);
    }
}

/* Sends the last reply, and returns FALSE if it must be sent again. That is so until the control
 * block is relocated, because its mapping may yet be replaced. */
static gboolean send_last(gpointer data, gpointer unused, gpointer context)
{
    const EsProcess *process = data;
    const EsReplies *replies = context;
    g_autoptr(GError) error = NULL;
    g_autoptr(EsControl) control = es_control_open(replies->follower, process, &error);
    if (!control)
        return error != NULL;
    es_control_reply(control, process, replies->index,
                     process->is_wanted ? EVALSNOOP_REPLY_READY : EVALSNOOP_REPLY_DECLINED);
    return control->copy.state != EVALSNOOP_STATE_ON_DISK;
}

static gboolean on_timer(gpointer context)
{
    EsReplies *replies = context;
    g_hash_table_foreach_remove(replies->unsent, send_last, replies);
    if (es_now_ns() - replies->latest_unsent_ns > LOADING_PATIENCE_NS)
        g_hash_table_remove_all(replies->unsent);
    if (!g_hash_table_size(replies->unsent))
        replies->timer = 0;
    return replies->timer != 0;
}

void es_replies_conclude(EsReplies *replies, const EsProcess *process)
{
    if (!may_wait(process) || send_last((gpointer)process, NULL, replies))
        return;
    g_hash_table_add(replies->unsent, (gpointer)process);
    replies->latest_unsent_ns = es_now_ns();
    if (!replies->timer)
        replies->timer = g_timeout_add(1, on_timer, replies);
}

void es_replies_forget(EsReplies *replies, const EsProcess *process)
{
    g_hash_table_remove(replies->unsent, process);
}
