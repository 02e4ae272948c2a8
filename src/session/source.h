/* Sources, and how verbs use them.
 *
 * A source is one way to get events out of a process: our probes, the sampler, CPython's own GC
 * probes. A verb lists the sources that it needs, each with a consumer: the callbacks that turn
 * that source's events into the verb's rows. The verbs of one capture (capture.h) share a single
 * source of each type, which hands its events to all its subscriptions. */
#pragma once

#include "base/option.h"
#include "session/follower.h"

enum {
    /* A table of pairs, callers or stacks may have this many rows for each of `max_entries`. */
    ES_DETAILS_PER_ENTRY = 4,
};

/* The processes to trace: one of `pid`, `cgroup`, `service`, `all` and `command` says which. */
typedef struct {
    guint64 pid;
    const char *cgroup;
    const char *service;
    gboolean all;
    char *const *command; /* to launch, or NULL */
    gboolean no_children;
    gboolean inject;  /* the agent may be loaded into stock interpreters that are running */
    json_t *settings; /* optional: what each recording says about the run */
} EsScope;

/* Whether it takes in processes that have nothing to do with each other. It is then watched even
 * while it is empty. */
static inline gboolean es_scope_is_wide(const EsScope *scope)
{
    return scope->all || scope->cgroup || scope->service;
}

/* Tracing for only a part of the time; see sources/duty.h. */
typedef struct {
    const char *text;         /* as the user wrote it */
    guint64 on_ns, period_ns; /* both 0 for tracing all the time */
} EsDuty;

/* The start of every verb's configuration: the part that the sources read. */
typedef struct {
    EsTexts functions; /* globs; NULL for all functions */
    guint64 max_entries;
    gboolean per_process;
    gboolean without_pairs; /* opcodes are counted singly, whichever came before */
    EsDuty duty;
} EsConfig;

typedef struct EsSourceType EsSourceType;

/* What a verb asks of one source. A list of these ends with one that has no source. */
typedef struct {
    const EsSourceType *source;
    const void *consumer;                                  /* the source's header has its type */
    gboolean (*applies)(const EsInterpreter *interpreter); /* NULL for every interpreter */
    gboolean is_rare; /* it applies to few, so the source need not be ready until one comes */
    /* It serves a stock interpreter only while that lacks these features of the agent. */
    guint64 stands_in_for;
} EsNeed;

/* A verb and its configuration, ready to be started. */
typedef struct {
    const EsContents *contents;
    const EsNeed *needs;
    const EsNeed *windowed_needs;   /* under a duty cycle, the verb's own needs */
    const EsOption *const *options; /* the groups that describe `config`; NULL-terminated */
    EsConfig *config;
    gboolean is_optional; /* no error if an interpreter cannot give it, but can give other parts */
} EsPlan;

/* One verb at work. */
typedef struct {
    const EsPlan *plan;
    EsRecording *recording; /* where its rows and loss go; replaced after each report */
} EsPart;

typedef struct EsSource EsSource;

/* Joins one part to one source. */
typedef struct {
    EsPart *part;
    const EsNeed *need;
    EsSource *source;
    const EsConfig *config; /* the part's */
    void *state;            /* the consumer's own */
    gboolean is_used;       /* it has applied to some process */
} EsSubscription;

struct EsSource {
    const EsSourceType *type;
    struct EsCapture *capture;
    const EsScope *scope;
    EsFollower *follower;
    GPtrArray *subscriptions; /* never empty */
    EsRecording *losses;      /* has no tables; what is counted here shows in each subscriber */
    void *state;              /* the type's own */
};

struct EsSourceType {
    /* It puts uprobes in. A launched interpreter then waits, before its first bytecode, until it
     * is added, and so such a source is the last to be given each process. */
    gboolean attaches;

    /* Fails, with the remedy, if this interpreter cannot give what the plan needs. */
    gboolean (*check)(const EsPlan *plan, const EsNeed *need, const EsInterpreter *interpreter,
                      GError **error);

    /* Optional. Whether the agent can give what the plan needs of this source. */
    gboolean (*takes_agent)(const EsPlan *plan, const EsNeed *need);

    /* Sets `state`. close() is called even if this fails. */
    gboolean (*open)(EsSource *source, GError **error);
    void (*close)(EsSource *source);

    /* The process may be gone already, which is no error. It stays valid until remove(). */
    gboolean (*add)(EsSource *source, const EsProcess *process, GError **error);

    /* Optional. Called in place of add() if none of its needs applies to an offered process. A
     * source that has stood in for the agent there stops tracing it. */
    void (*release)(EsSource *source, const EsProcess *process);

    /* Called for every followed process that ends, added or not. Returns whether it belongs in the
     * report: a fork that only goes on to exec something else does not. If the process ended before
     * it could be looked into, this may call es_process_identify(). */
    gboolean (*remove)(EsSource *source, const EsProcess *process);

    /* Hands what has been gathered to the subscribers. Called before each report, and every second
     * unless it rests. After a call with `last`, only close() follows. */
    void (*collect)(EsSource *source, gboolean last);

    /* Optional. Whether to leave out this second's collection. That of a report never is. */
    gboolean (*rests)(const EsSource *source);

    /* Optional. Gets ready for processes with this interpreter, so that none has to wait for that.
     */
    gboolean (*expect)(EsSource *source, const EsInterpreter *interpreter, GError **error);
};

/* The domain of a check's error if all that the interpreter lacks is the agent. Such an error has
 * no remedy yet, since that depends on the process and on the scope. */
#define ES_LACKS_AGENT (g_quark_from_static_string("evalsnoop-lacks-agent"))

static inline gboolean es_lacks_agent(const GError *error)
{
    return error && error->domain == ES_LACKS_AGENT;
}

/* Fails, with the remedy, unless the plan can be carried out on this interpreter. */
gboolean es_plan_check(const EsPlan *plan, const EsInterpreter *interpreter, GError **error);

/* Whether it always takes uprobes, for which a launched interpreter must wait. */
gboolean es_plan_attaches(const EsPlan *plan);

/* Whether a stock interpreter needs the agent for it, and can then carry it out. */
gboolean es_plan_takes_agent(const EsPlan *plan);

/* The features for which one of its needs stands in on this interpreter, or 0. */
guint64 es_plan_stands_in_for(const EsPlan *plan, const EsInterpreter *interpreter);

/* Whether one of those is a feature that the agent has in this interpreter. */
gboolean es_plan_prefers_agent(const EsPlan *plan, const EsInterpreter *interpreter);

gboolean es_need_applies(const EsNeed *need, const EsInterpreter *interpreter);

/* The most rows that one of the part's main tables may have. */
guint es_part_max_rows(const EsPart *part);

/* Adds the row if there is room for it. If not, `events` are counted as lost. */
gboolean es_part_add_row(EsPart *part, const EsSchema *schema, const EsCell *row, guint64 events);

/* The same, for a row that says more about events that another row counts. */
void es_part_add_detail(EsPart *part, const EsSchema *schema, const EsCell *row, guint64 events);
