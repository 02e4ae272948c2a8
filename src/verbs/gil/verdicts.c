/* A thread judges its own wait or hold when that ends. Until then its stack is read from outside,
 * which is sound only while the thread stands still. So this leaves out what has just begun, and
 * believes a stack only if the same wait or hold is still open after it has been read. */
#include "verbs/gil/verdicts.h"

#include "base/units.h"
#include "sources/thread_snapshot.h"

/* Python code gives the GIL up far sooner, so a holder that keeps others waiting for this long is
 * in one call into C. */
#define STUCK_NS (50 * ES_MILLISECOND)

enum {
    ROUNDS_KEPT = 3, /* what was open at a death can arrive some rounds after it was last seen */
};

typedef struct {
    guint64 thread, since_ns;
    gboolean is_under;
    guint idle_rounds;
} Verdict;

struct EsVerdicts {
    EsSubscription *sub;
    GHashTable *by_thread;
};

EsVerdicts *es_verdicts_new(EsSubscription *sub)
{
    EsVerdicts verdicts = {sub, g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
    return g_memdup2(&verdicts, sizeof verdicts);
}

void es_verdicts_free(EsVerdicts *verdicts)
{
    g_hash_table_unref(verdicts->by_thread);
    g_free(verdicts);
}

static gboolean is_stuck(const EsGilObservation *seen, guint64 began_ns)
{
    guint64 contended = seen->user.holds ? seen->user.contended_since_ns : began_ns;
    return contended && es_elapsed(MAX(contended, began_ns), seen->now_ns) >= STUCK_NS;
}

static gboolean is_still_open(const EsGilObservation *seen)
{
    g_autoptr(GArray) users = es_unflushed_lock_users(seen->control);
    for (guint i = 0; i < users->len; i++) {
        const EsLockUser *user = &g_array_index(users, EsLockUser, i);
        if (user->thread.thread == seen->user.thread.thread)
            return user->holds == seen->user.holds &&
                   user->thread.since_ns == seen->user.thread.since_ns;
    }
    return FALSE;
}

/* Whether frames may be missing from the root of a snapshot. */
static gboolean is_partial(const EsStack *stack)
{
    return stack->frames[0] == es_marker_frame("[cut]") ||
           stack->frames[0] == es_marker_frame("[unknown]");
}

static Verdict *judge(EsVerdicts *verdicts, const EsGilObservation *seen)
{
    EsSubscription *sub = verdicts->sub;
    const struct evalsnoop_lock_user *thread = &seen->user.thread;
    g_autoptr(EsStack) stack = NULL;
    if (seen->process) {
        stack = es_snapshot_stack(sub->source->follower, seen->process, thread->thread_pointer);
        if (!is_still_open(seen))
            return NULL;
    }
    Verdict verdict = {thread->thread, thread->since_ns};
    for (guint i = 0; stack && i < stack->depth; i++)
        verdict.is_under |= stack->frames[i]->kind == ES_FRAME_PYTHON &&
                            es_frame_is_selected(stack->frames[i], sub->config->functions);
    es_recording_lose(sub->part->recording, ES_LOSS_UNJUDGED,
                      !verdict.is_under && (!stack || is_partial(stack)));
    Verdict *kept = g_memdup2(&verdict, sizeof verdict);
    g_hash_table_add(verdicts->by_thread, kept);
    return kept;
}

gboolean es_verdicts_admit(EsVerdicts *verdicts, const EsGilObservation *seen, guint64 began_ns)
{
    if (!is_stuck(seen, began_ns))
        return FALSE;
    Verdict *verdict = g_hash_table_lookup(verdicts->by_thread, &seen->user.thread.thread);
    if (!verdict || verdict->since_ns != seen->user.thread.since_ns)
        verdict = judge(verdicts, seen);
    if (verdict)
        verdict->idle_rounds = 0;
    return verdict && verdict->is_under;
}

static gboolean is_old(gpointer verdict, gpointer same, gpointer unused)
{
    return ++((Verdict *)verdict)->idle_rounds > ROUNDS_KEPT;
}

void es_verdicts_end_round(EsVerdicts *verdicts)
{
    g_hash_table_foreach_remove(verdicts->by_thread, is_old, NULL);
}
