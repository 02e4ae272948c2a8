/* The set of followed processes, and the interpreter in each, kept current from kernel events. */
#pragma once

#include <bpf/libbpf.h>

#include "bpf/follow.h"
#include "recording/recording.h"
#include "target/interpreter.h"

typedef enum {
    ES_ORIGIN_FOUND, /* it was running before it was followed */
    ES_ORIGIN_FORK,
    ES_ORIGIN_EXEC,
} EsOrigin;

/* What the kernel saw as a program ended. */
typedef enum {
    ES_ENDING_UNKNOWN,
    ES_ENDING_PROBED, /* a probed interpreter, or an agent, had started in it */
    ES_ENDING_OTHER,
} EsEnding;

/* One program in one process: an exec ends it and begins another with the same PID. */
typedef struct {
    guint64 id;
    guint pid;
    EsOrigin origin;
    char *command;
    EsService service;             /* once it has an interpreter */
    enum es_membership membership; /* only a member is ever given an interpreter */
    EsInterpreter interpreter;
    gint64 clock_offset_ns; /* es_clock_offset_ns(), once it has an interpreter */
    gboolean is_wanted;     /* some source has set out to arm it */
    gboolean is_injected;   /* its agent comes from an injection of ours */
    gboolean is_examined;   /* it was looked at while it lived, so it is known what it runs */
    gboolean lacks_gil;     /* it is free-threaded, and its GIL was off at the latest look */
    guint64 began_cpu_ns, ended_cpu_ns; /* as in es_process_event; 0 if unknown */
    EsEnding ending;
} EsProcess;

/* Whether a process that has ended may have run an interpreter that was never found. */
gboolean es_process_went_unexamined(const EsProcess *process);

/* Whether a process that has ended used too little CPU time to have started an interpreter. */
gboolean es_process_ran_no_bytecode(const EsProcess *process);

/* The only changes that others may make to a process. The first two set `is_injected` and
 * `is_wanted`. The third names the provider of one that ended before that was found, but whose
 * probes were heard. The last sets `lacks_gil`. */
void es_process_note_injection(const EsProcess *process);
void es_process_want(const EsProcess *process);
void es_process_identify(const EsProcess *process, const EsImage *image);
void es_process_note_gil(const EsProcess *process, gboolean is_on);

typedef struct {
    void (*found)(const EsProcess *process, void *context);   /* it has an interpreter */
    void (*ended)(const EsProcess *process, void *context);   /* whether it had one or not */
    void (*changed)(const EsProcess *process, void *context); /* an agent or its verdict has come */
} EsFollowerHandlers;

typedef struct EsFollower EsFollower;

EsFollower *es_follower_new(gboolean children, const EsFollowerHandlers *handlers, void *context,
                            GError **error);
void es_follower_free(EsFollower *follower);

/* For results that others will read: the `command` of each process that is followed from now on
 * names only its program. */
void es_follower_hide_arguments(EsFollower *follower);
gboolean es_follower_hides_arguments(const EsFollower *follower);

/* Follows `pid` and, if children are followed, all its present descendants. */
gboolean es_follower_add_tree(EsFollower *follower, guint pid, GError **error);

/* The exit status of that process, as a shell gives it; -1 unless it has ended. */
int es_follower_root_status(const EsFollower *follower);

/* These follow every process, present and future, in this PID namespace or in a cgroup. They need
 * a follower that follows children. */
void es_follower_add_all(EsFollower *follower);
gboolean es_follower_add_cgroup(EsFollower *follower, const char *path, GError **error);

/* The kernel cannot tell a process's service. So this follows every process, and decides on each as
 * its interpreter is found. Those of other services are strangers, and seem to have none. */
gboolean es_follower_add_service(EsFollower *follower, const char *name, GError **error);

/* The same as a process's `membership`, also for one whose events have not been handled yet. */
enum es_membership es_follower_membership(const EsFollower *follower, guint64 id);

/* Makes a BPF object, opened but not yet loaded, share the maps of bpf/followed.bpf.h. */
gboolean es_follower_share_maps(EsFollower *follower, struct bpf_object *object, GError **error);

/* These hooks are called when a CPU has come online, and so needs perf events. */
GHookList *es_follower_cpu_hooks(EsFollower *follower);

/* &id -> EsProcess */
GHashTable *es_follower_processes(const EsFollower *follower);

/* The EsProcesses in which an interpreter has been found. */
GPtrArray *es_follower_interpreters(const EsFollower *follower);

/* Looks again for the agent of a stock interpreter, and for its verdict, unless that is known. */
void es_follower_review(EsFollower *follower, const EsProcess *process);

/* Asks the kernel whether the PID still stands for this very process. */
gboolean es_follower_is_current(const EsFollower *follower, const EsProcess *process);

/* The same, and it is not in mid-exec: what was read of it just before is of this program. */
gboolean es_follower_is_settled(const EsFollower *follower, const EsProcess *process);

/* The ids of programs that have begun so far are below this, and those of later ones are not. */
guint64 es_follower_next_id(const EsFollower *follower);

/* Handles the events that have arrived. Returns how many were dropped since the last call. */
guint64 es_follower_update(EsFollower *follower);
