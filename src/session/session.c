#include "session/session.h"

#include <sys/resource.h>

#include "session/arrivals.h"
#include "session/bpf.h"
#include "session/replies.h"
#include "target/host.h"
#include "target/process/proc.h"

enum {
    COLLECT_EVERY_MS = 1000,
};

struct EsSession {
    const EsScope *scope;
    EsFollower *follower;
    EsReplies *replies; /* NULL unless a command is launched */
    EsArrivals *arrivals;
    GPtrArray *captures;
    const EsFollowerHandlers *watcher; /* or NULL */
    void *watcher_context;
    guint found;
    guint timer;
};

/* The probes are attached while the agent is still proving itself, so that it need not wait. */
static void offer(EsCapture *capture, const EsProcess *process)
{
    es_capture_offer(capture, process, NULL);
    const EsInterpreter *present = &process->interpreter;
    if (es_provider_is_undecided(&present->provider) && es_capture_agent_need(capture, process)) {
        EsInterpreter hoped = es_interpreter_with(present->image, present->provider.image);
        es_capture_expect(capture, &hoped, NULL);
    }
}

static void offer_to_all(EsSession *session, const EsProcess *process, gboolean is_new)
{
    if (session->replies)
        es_replies_begin(session->replies, process);
    gboolean is_open = FALSE; /* the last reply depends on the agent's verdict */
    for (guint i = 0; i < session->captures->len; i++) {
        EsCapture *capture = session->captures->pdata[i];
        if (is_new || es_capture_agent_need(capture, process))
            offer(capture, process);
        is_open |= es_capture_agent_need(capture, process) != ES_AGENT_UNNEEDED;
    }
    if (session->replies && !is_open)
        es_replies_conclude(session->replies, process);
    es_arrivals_consider(session->arrivals, process);
}

static void on_found(const EsProcess *process, void *context)
{
    EsSession *session = context;
    session->found++;
    if (session->watcher)
        session->watcher->found(process, session->watcher_context);
    offer_to_all(session, process, TRUE);
}

static void on_changed(const EsProcess *process, void *session)
{
    offer_to_all(session, process, FALSE);
}

static void on_ended(const EsProcess *process, void *context)
{
    EsSession *session = context;
    gboolean was_found = process->interpreter.image != NULL;
    es_arrivals_forget(session->arrivals, process);
    for (guint i = 0; i < session->captures->len; i++)
        es_capture_remove(session->captures->pdata[i], process);
    for (guint i = 0;
         !was_found && process->membership != ES_STRANGER && i < session->captures->len; i++)
        es_capture_account_for_unseen(session->captures->pdata[i], process);
    session->found += !was_found && process->interpreter.image;
    if (session->replies)
        es_replies_forget(session->replies, process);
    if (session->watcher && process->interpreter.image && process->membership != ES_STRANGER)
        session->watcher->ended(process, session->watcher_context);
}

void es_session_watch(EsSession *session, const EsFollowerHandlers *handlers, void *context)
{
    session->watcher = handlers;
    session->watcher_context = context;
}

void es_session_update(EsSession *session)
{
    guint64 dropped = es_follower_update(session->follower);
    for (guint i = 0; i < session->captures->len; i++)
        es_capture_lose(session->captures->pdata[i], ES_LOSS_PROCESS_EVENTS, dropped);
}

static void retire_images(const EsSession *session)
{
    g_autoptr(GHashTable) in_use = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) present = es_follower_interpreters(session->follower);
    for (guint i = 0; i < present->len; i++) {
        const EsInterpreter *interpreter = &((const EsProcess *)present->pdata[i])->interpreter;
        g_hash_table_add(in_use, (gpointer)interpreter->image);
        g_hash_table_add(in_use, (gpointer)interpreter->provider.image);
    }
    es_images_retire(in_use);
}

static gboolean on_timer(gpointer context)
{
    EsSession *session = context;
    es_session_update(session);
    retire_images(session);
    for (guint i = 0; i < session->captures->len; i++)
        es_capture_collect(session->captures->pdata[i]);
    return G_SOURCE_CONTINUE;
}

EsCapture *es_session_start_for(EsSession *session, GPtrArray *plans, EsProcessTest wanted,
                                const void *context, GError **error)
{
    EsCapture *capture = es_capture_new(plans, session->scope, session->follower, error);
    if (!capture)
        return NULL;
    g_ptr_array_add(session->captures, capture);
    g_autoptr(GPtrArray) present = es_follower_interpreters(session->follower);
    for (guint i = 0; i < present->len; i++) {
        if (wanted && !wanted(present->pdata[i], context))
            continue;
        offer(capture, present->pdata[i]);
        es_arrivals_consider(session->arrivals, present->pdata[i]);
    }
    return capture;
}

EsCapture *es_session_start(EsSession *session, GPtrArray *plans, GError **error)
{
    return es_session_start_for(session, plans, NULL, NULL, error);
}

EsCapture *es_session_start_one(EsSession *session, EsPlan *plan, GError **error)
{
    g_autoptr(GPtrArray) plans = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(plans, plan);
    return es_session_start(session, plans, error);
}

EsRecording *es_session_take(EsSession *session, EsCapture *capture, gboolean last)
{
    es_session_update(session);
    return es_capture_take(capture, last);
}

void es_session_give_up_waiting(EsSession *session)
{
    es_session_update(session);
    es_arrivals_give_up(session->arrivals);
}

void es_session_stop(EsSession *session, EsCapture *capture)
{
    g_ptr_array_remove(session->captures, capture);
}

guint es_session_found(const EsSession *session)
{
    return session->found;
}

void es_session_count(const EsSession *session, guint *probed, guint *stock)
{
    g_autoptr(GPtrArray) present = es_follower_interpreters(session->follower);
    *probed = *stock = 0;
    for (guint i = 0; i < present->len; i++) {
        const EsProcess *process = present->pdata[i];
        ++*(es_provider_counts(&process->interpreter.provider) ? probed : stock);
    }
}

gboolean es_session_has_only_pypy(const EsSession *session)
{
    g_autoptr(GPtrArray) present = es_follower_interpreters(session->follower);
    for (guint i = 0; i < present->len; i++)
        if (!((const EsProcess *)present->pdata[i])->interpreter.image->is_pypy)
            return FALSE;
    return TRUE;
}

EsFollower *es_session_follower(const EsSession *session)
{
    return session->follower;
}

gboolean es_session_follow(EsSession *session, GError **error)
{
    const EsScope *scope = session->scope;
    if (scope->cgroup)
        return es_follower_add_cgroup(session->follower, scope->cgroup, error);
    if (scope->service)
        return es_follower_add_service(session->follower, scope->service, error);
    if (!scope->all)
        return es_follower_add_tree(session->follower, scope->pid, error);
    es_follower_add_all(session->follower);
    return TRUE;
}

/* Perf events take a descriptor for each CPU, and large hosts have more than the default allows. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

EsSession *es_session_new(const EsScope *scope, GError **error)
{
    static const EsFollowerHandlers handlers = {on_found, on_ended, on_changed};
    if (!es_proc_check_mounted(error) || !es_host_check_privileges(error) ||
        !es_host_check_btf(error))
        return NULL;
    es_bpf_quieten();
    raise_descriptor_limit();
    g_autoptr(EsSession) session = g_new0(EsSession, 1);
    session->scope = scope;
    session->captures = g_ptr_array_new_with_free_func((GDestroyNotify)es_capture_free);
    session->follower = es_follower_new(!scope->no_children, &handlers, session, error);
    if (!session->follower)
        return NULL;
    session->arrivals = es_arrivals_new(scope, session->follower, session->captures);
    if (scope->command)
        session->replies = es_replies_new(session->follower);
    session->timer = g_timeout_add(COLLECT_EVERY_MS, on_timer, session);
    return g_steal_pointer(&session);
}

void es_session_free(EsSession *session)
{
    g_clear_handle_id(&session->timer, g_source_remove);
    g_clear_pointer(&session->arrivals, es_arrivals_free);
    g_ptr_array_unref(session->captures);
    g_clear_pointer(&session->replies, es_replies_free);
    g_clear_pointer(&session->follower, es_follower_free);
    g_free(session);
}
