#include "session/arrivals.h"

#include "agent/inject.h"
#include "base/error.h"
#include "base/units.h"
#include "target/process/proc.h"

/* A prepared interpreter has loaded its agent by this age. */
#define GRACE_NS ES_SECOND
/* A younger process is not injected into, since it may be about to load the agent by itself. */
#define INJECTION_AGE_NS (100 * ES_MILLISECOND)
/* How long the verdict of an agent that has just been mapped is polled for at the full rate. */
#define VERDICT_PATIENCE_NS (3 * ES_SECOND)
#define SILENT_WAIT_NS (500 * ES_MILLISECOND)

/* How soon a process should be looked at again, in milliseconds. */
typedef enum {
    LOOK_AT_ONCE = 1,
    LOOK_SOON = 20,
    LOOK_LATER = 1000,
    LOOK_NO_MORE = G_MAXINT,
} Look;

typedef struct {
    EsArrivals *arrivals;
    const EsProcess *process;
    guint64 born_ns, deadline_ns;
    gboolean has_seen_agent;
    EsInjection *injection; /* while it is under way */
    guint64 tell_at_ns;     /* when to say what the injection waits for; 0 once that is said */
    gboolean has_injected;
} Awaited;

struct EsArrivals {
    const EsScope *scope;
    EsFollower *follower;
    const GPtrArray *captures;
    GHashTable *all; /* EsProcess -> Awaited */
    guint timer;
};

static void awaited_free(gpointer data)
{
    Awaited *awaited = data;
    g_clear_pointer(&awaited->injection, es_injection_free);
    g_free(awaited);
}

EsArrivals *es_arrivals_new(const EsScope *scope, EsFollower *follower, const GPtrArray *captures)
{
    EsArrivals *arrivals = g_new(EsArrivals, 1);
    *arrivals = (EsArrivals){scope, follower, captures,
                             g_hash_table_new_full(NULL, NULL, NULL, awaited_free)};
    return arrivals;
}

void es_arrivals_free(EsArrivals *arrivals)
{
    g_clear_handle_id(&arrivals->timer, g_source_remove);
    g_hash_table_unref(arrivals->all);
    g_free(arrivals);
}

static EsAgentNeed greatest_need(const EsArrivals *arrivals, const EsProcess *process)
{
    EsAgentNeed greatest = ES_AGENT_UNNEEDED;
    for (guint i = 0; i < arrivals->captures->len; i++) {
        EsAgentNeed need = es_capture_agent_need(arrivals->captures->pdata[i], process);
        greatest = MAX(greatest, need);
    }
    return greatest;
}

static void refuse(const Awaited *awaited, const GError *reason)
{
    const GPtrArray *captures = awaited->arrivals->captures;
    for (guint i = 0; i < captures->len; i++)
        es_capture_stop_awaiting(captures->pdata[i], awaited->process, reason);
}

/* With the probes attached beforehand, the agent arms itself before the next bytecode runs. */
static void attach_before_load(const EsImage *agent, void *context)
{
    const Awaited *awaited = context;
    const GPtrArray *captures = awaited->arrivals->captures;
    EsInterpreter interpreter = es_interpreter_with(awaited->process->interpreter.image, agent);
    es_process_note_injection(awaited->process);
    for (guint i = 0; i < captures->len; i++)
        if (es_capture_agent_need(captures->pdata[i], awaited->process))
            es_capture_expect(captures->pdata[i], &interpreter, NULL);
}

static Look begin_injection(Awaited *awaited)
{
    const EsProcess *process = awaited->process;
    if (!es_follower_is_settled(awaited->arrivals->follower, process))
        return LOOK_SOON;
    g_autoptr(GError) error = NULL;
    awaited->has_injected = TRUE;
    awaited->tell_at_ns = es_now_ns() + SILENT_WAIT_NS;
    awaited->injection =
        es_injection_new(process->pid, &process->interpreter, attach_before_load, awaited, &error);
    if (awaited->injection)
        return LOOK_AT_ONCE;
    refuse(awaited, error);
    return LOOK_NO_MORE;
}

static Look continue_injection(Awaited *awaited)
{
    g_autoptr(GError) error = NULL;
    EsInjectionState state = es_injection_step(awaited->injection, &error);
    if (state != ES_INJECTION_WAITING) {
        g_clear_pointer(&awaited->injection, es_injection_free);
        awaited->deadline_ns = es_now_ns() + VERDICT_PATIENCE_NS;
        es_follower_review(awaited->arrivals->follower, awaited->process);
    } else if (awaited->tell_at_ns && es_now_ns() > awaited->tell_at_ns) {
        es_say("waiting for process %u: %s", awaited->process->pid,
               es_injection_awaited(awaited->injection));
        awaited->tell_at_ns = 0;
    }
    /* A process that has ended is accounted for when the follower says so. It may have counted. */
    if (error && es_follower_is_current(awaited->arrivals->follower, awaited->process))
        refuse(awaited, error);
    return LOOK_AT_ONCE;
}

/* A host may start its interpreter at any time. But one that was running before it was followed has
 * most likely done so, and the user should not be kept waiting for the refusal. */
static gboolean is_sure_to_come(const EsProcess *process)
{
    const EsProvider *provider = &process->interpreter.provider;
    return process->origin != ES_ORIGIN_FOUND && (provider->is_promised || provider->image);
}

static Look await_agent(Awaited *awaited, EsAgentNeed need)
{
    const EsProcess *process = awaited->process;
    gboolean is_mapped = process->interpreter.provider.image != NULL;
    guint64 now = es_now_ns();
    if (need == ES_AGENT_AWAITED && !is_sure_to_come(process)) {
        if (awaited->arrivals->scope->inject && !awaited->has_injected && !is_mapped)
            return now - awaited->born_ns < INJECTION_AGE_NS ? LOOK_SOON : begin_injection(awaited);
        if (now >= awaited->deadline_ns)
            refuse(awaited, NULL);
    }
    if (is_mapped)
        return now < awaited->deadline_ns ? LOOK_AT_ONCE : need ? LOOK_SOON : LOOK_NO_MORE;
    if (need != ES_AGENT_AWAITED)
        return LOOK_NO_MORE;
    return now < awaited->deadline_ns ? LOOK_SOON : LOOK_LATER;
}

static Look look_at(Awaited *awaited)
{
    const EsProcess *process = awaited->process;
    const EsProvider *provider = &process->interpreter.provider;
    if (es_provider_is_undecided(provider))
        es_follower_review(awaited->arrivals->follower, process);
    EsAgentNeed need = greatest_need(awaited->arrivals, process);
    /* Once the process is loading the agent, the injection is seen through. */
    if (awaited->injection && (need || process->is_injected))
        return continue_injection(awaited);
    g_clear_pointer(&awaited->injection, es_injection_free);
    return provider->verdict == EVALSNOOP_VERDICT_NONE ? await_agent(awaited, need) : LOOK_NO_MORE;
}

static gboolean on_timer(gpointer context);

static void set_timer(EsArrivals *arrivals, Look next)
{
    g_clear_handle_id(&arrivals->timer, g_source_remove);
    if (next != LOOK_NO_MORE)
        arrivals->timer = g_timeout_add(next, on_timer, arrivals);
}

static gboolean on_timer(gpointer context)
{
    EsArrivals *arrivals = context;
    arrivals->timer = 0;
    Look soonest = LOOK_NO_MORE;
    g_autoptr(GList) all = g_hash_table_get_values(arrivals->all);
    for (const GList *at = all; at; at = at->next) {
        Look next = look_at(at->data);
        if (next == LOOK_NO_MORE)
            es_arrivals_forget(arrivals, ((const Awaited *)at->data)->process);
        soonest = MIN(soonest, next);
    }
    set_timer(arrivals, soonest);
    return G_SOURCE_REMOVE;
}

static Awaited *find_or_add(EsArrivals *arrivals, const EsProcess *process)
{
    Awaited *awaited = g_hash_table_lookup(arrivals->all, process);
    if (awaited)
        return awaited;
    /* An exec makes a new program of a process of any age. */
    EsProcStat stat;
    guint64 now = es_now_ns();
    guint64 age = process->origin == ES_ORIGIN_FOUND && es_proc_stat(process->pid, &stat)
                      ? MIN(es_proc_age_ns(&stat), GRACE_NS)
                      : 0;
    awaited = g_new(Awaited, 1);
    *awaited = (Awaited){arrivals, process, now - age, now - age + GRACE_NS};
    g_hash_table_insert(arrivals->all, (gpointer)process, awaited);
    return awaited;
}

void es_arrivals_consider(EsArrivals *arrivals, const EsProcess *process)
{
    gboolean is_undecided = es_provider_is_undecided(&process->interpreter.provider);
    if (!is_undecided && greatest_need(arrivals, process) != ES_AGENT_AWAITED)
        return;
    Awaited *awaited = find_or_add(arrivals, process);
    if (is_undecided && !awaited->has_seen_agent)
        awaited->deadline_ns = es_now_ns() + VERDICT_PATIENCE_NS;
    awaited->has_seen_agent |= is_undecided;
    if (!arrivals->scope->inject && !is_sure_to_come(process) &&
        es_now_ns() >= awaited->deadline_ns)
        refuse(awaited, NULL);
    set_timer(arrivals, LOOK_AT_ONCE);
}

void es_arrivals_forget(EsArrivals *arrivals, const EsProcess *process)
{
    g_hash_table_remove(arrivals->all, process);
}

void es_arrivals_give_up(EsArrivals *arrivals)
{
    g_autoptr(GList) all = g_hash_table_get_values(arrivals->all);
    for (const GList *at = all; at; at = at->next) {
        const Awaited *awaited = at->data;
        es_follower_review(arrivals->follower, awaited->process);
        g_autoptr(GError) reason = NULL;
        if (awaited->injection)
            es_set_error(&reason, ES_ERROR_FAILED,
                         "wait longer, or give the process something to do; `evalsnoop profile "
                         "--wall` shows where it is blocked",
                         "the agent was not injected, because the wait was ended: %s",
                         es_injection_awaited(awaited->injection));
        refuse(awaited, reason);
    }
    g_hash_table_remove_all(arrivals->all);
}
