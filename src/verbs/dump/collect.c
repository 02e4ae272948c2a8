/* Goes through the processes of the scope. process.c reads each, or pypy.c. */
#include <string.h>
#include <unistd.h>

#include "base/units.h"
#include "recording/merge.h"
#include "session/hints.h"
#include "sources/snapshot/scope.h"
#include "target/cpython/heap/heap.h"
#include "target/process/proc.h"
#include "verbs/dump/process.h"
#include "verbs/dump/pypy.h"

static gboolean check(const EsPlan *plan, const EsNeed *need, const EsInterpreter *interpreter,
                      GError **error)
{
    return interpreter->image->is_pypy
               ? es_dump_check_pypy(interpreter, (const EsDumpConfig *)plan->config, error)
               : es_heap_check(interpreter, error);
}

const EsNeed es_dump_needs[] = {{&(const EsSourceType){.check = check}}, {NULL}};

typedef struct {
    const EsDumpConfig *config;
    EsRecording *recording;
    guint64 serial;  /* sets the ids of these processes apart from those of any other dump */
    GError *refusal; /* the first */
    guint hidden;    /* processes of which we may not know what they run */
} Round;

static void visit(Round *round, guint pid)
{
    EsInterpreter interpreter;
    if (!es_proc_check_access(pid, NULL) || !es_interpreter_find(pid, &interpreter, NULL)) {
        round->hidden += es_proc_check_pid(pid, NULL);
        return;
    }
    if (!interpreter.image)
        return;
    g_autoptr(GError) error = NULL;
    guint64 id = round->serial << ES_PID_BITS | pid;
    g_autoptr(EsRecording) one = interpreter.image->is_pypy
                                     ? es_dump_pypy(id, &interpreter, round->config, &error)
                                     : es_dump_process(id, &interpreter, round->config, &error);
    if (one) {
        es_recording_merge(round->recording, one, G_MAXUINT);
    } else if (es_proc_check_pid(pid, NULL)) {
        es_recording_lose(round->recording, ES_LOSS_UNTRACED, 1);
        if (!round->refusal)
            g_propagate_prefixed_error(&round->refusal, g_steal_pointer(&error),
                                       "cannot dump PID %u: ", pid);
    }
}

static void explain_nothing(const Round *round, guint pid, GError **error)
{
    g_autofree char *command = es_proc_command(pid);
    g_autoptr(GArray) mappings = es_check_pid(pid, error) ? es_proc_mappings(pid, error) : NULL;
    if (mappings && round->refusal)
        g_propagate_error(error, g_error_copy(round->refusal));
    else if (mappings)
        es_set_error(error, ES_ERROR_FAILED, ES_FIND_PID_HINT,
                     "found no Python interpreter in PID %u (%.80s)", pid, command);
}

EsRecording *es_dump_look(const EsScope *scope, const EsConfig *config, GError **error)
{
    guint64 began_ns = es_now_ns(), began_unix_ns = (guint64)g_get_real_time() * 1000;
    g_autoptr(GArray) pids = es_scope_pids(scope, error);
    if (!pids)
        return NULL;
    g_autoptr(EsRecording) recording = es_recording_new(&es_dump_verb.contents);
    Round round = {(const EsDumpConfig *)config, recording,
                   began_unix_ns / ES_MILLISECOND & G_MAXINT32};
    for (guint i = 0; i < pids->len; i++)
        visit(&round, g_array_index(pids, guint, i));
    g_autoptr(GError) refusal = round.refusal;
    if (!es_scope_is_wide(scope) && !g_tree_nnodes(recording->processes)) {
        explain_nothing(&round, scope->pid, error);
        return NULL;
    }
    if (refusal)
        es_say_error("warning: ", refusal);
    if (round.hidden && geteuid() != 0)
        es_say("%u processes of other users were not examined; use sudo to see them", round.hidden);
    recording->host = es_intern_for_ever(g_get_host_name(), strlen(g_get_host_name()));
    recording->start_unix_ns = began_unix_ns;
    recording->duration_ns = es_now_ns() - began_ns;
    return g_steal_pointer(&recording);
}
