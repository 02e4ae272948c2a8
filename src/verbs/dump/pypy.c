#include "verbs/dump/pypy.h"

#include <string.h>

#include "base/error.h"
#include "target/process/proc.h"
#include "target/process/service.h"
#include "target/pypy/layout.h"
#include "target/pypy/threads.h"
#include "verbs/dump/process.h"

gboolean es_dump_check_pypy(const EsInterpreter *interpreter, const EsDumpConfig *config,
                            GError **error)
{
    const EsImage *image = interpreter->image;
    if (config->native)
        return es_fail(error, "leave --native out",
                       "%s (%s) does not say where its frames lie among those of C", image->path,
                       image->runtime);
    if (config->label)
        return es_fail(error, "leave --label out", "%s is %s, whose variables cannot be read",
                       image->path, image->runtime);
    return es_pypy_layout_of(image, error) != NULL;
}

static void add_thread(EsRecording *recording, guint64 id, EsPyPyThreads *threads, guint tid)
{
    guint pid = es_pid_of(id);
    g_autofree char *name = es_proc_thread_name(pid, tid);
    const char *state = es_dump_thread_state(pid, tid);
    if (strcmp(state, "ended") == 0)
        return;
    g_autoptr(GPtrArray) frames = es_pypy_thread_frames(threads, tid);
    EsCell row[] = {
        [ES_PROCESS_COLUMN].number = id,
        [ES_DUMP_NAME].text = es_intern(tid == pid ? "MainThread" : name),
        [ES_DUMP_ID].number = es_pypy_thread_ident(threads, tid),
        [ES_DUMP_TID].number = tid,
        [ES_DUMP_STATE].text = es_intern(state),
        [ES_DUMP_LABEL].text = es_intern(""),
        [ES_DUMP_FRAMES].stack = &(EsStack){(const EsFrame *const *)frames->pdata, frames->len},
        [ES_DUMP_COUNT].number = 1,
    };
    es_table_add(es_recording_table(recording, &es_dump_threads_schema), row);
}

EsRecording *es_dump_pypy(guint64 id, const EsInterpreter *interpreter, const EsDumpConfig *config,
                          GError **error)
{
    guint pid = es_pid_of(id);
    g_autofree char *command = es_proc_command(pid);
    g_auto(EsService) service = es_service_of(pid);
    /* These come first, or a thread that begins in between would seem not to be Python's. */
    g_autoptr(GArray) tids = es_proc_threads(pid);
    g_autoptr(EsPyPyThreads) threads = es_dump_check_pypy(interpreter, config, error)
                                           ? es_pypy_threads_open(pid, interpreter, error)
                                           : NULL;
    if (!threads)
        return NULL;
    g_autoptr(EsRecording) recording = es_recording_new(&es_dump_verb.contents);
    for (guint i = 0; i < tids->len; i++)
        add_thread(recording, id, threads, g_array_index(tids, guint, i));
    if (!es_pypy_threads_are_there(threads)) {
        es_set_error(error, ES_ERROR_FAILED, NULL, "it ended while it was being read");
        return NULL;
    }
    es_pypy_threads_take_losses(threads, recording);
    es_service_set(
        &es_recording_add_process(recording, id, command, interpreter->image->runtime)->service,
        &service);
    return g_steal_pointer(&recording);
}
