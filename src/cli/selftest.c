#include "cli/selftest.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/fd.h"
#include "probes/selftest/selftest.h"
#include "session/launch.h"
#include "session/session.h"
#include "verbs/calls/calls.h"

__asm__(".pushsection .rodata\n"
        "es_selftest_program: .incbin \"selftest\"\n"
        "es_selftest_program_end:\n"
        ".popsection");
extern __attribute__((visibility("hidden"))) const char es_selftest_program[],
    es_selftest_program_end[];

static guint64 calls_of(const EsRecording *whole, const char *name)
{
    const EsRecording *recording = whole->parts->pdata[0];
    const GPtrArray *rows = es_table_rows(es_recording_table(recording, &es_functions_schema));
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        if (strcmp(row[ES_FUNCTION_NAME].text, name) == 0)
            return row[ES_FUNCTION_CALLS].number;
    }
    return 0;
}

static EsRecording *trace(const EsScope *scope, GError **error)
{
    g_autoptr(EsLaunch) launch =
        es_launch_new(scope->command, ES_LAUNCH_FOR_PROBES | ES_LAUNCH_WITH_CHILDREN, error);
    g_autoptr(EsSession) session = launch ? es_session_new(scope, error) : NULL;
    EsCapture *capture =
        session ? es_session_start_one(session, es_verb_plan(&es_calls_verb), error) : NULL;
    if (!capture ||
        !es_follower_add_tree(es_session_follower(session), es_launch_pid(launch), error) ||
        !es_launch_release(launch, error))
        return NULL;
    /* The session's timer ends each wait within a second. */
    while (g_hash_table_size(es_follower_processes(es_session_follower(session))))
        g_main_context_iteration(NULL, TRUE);
    while (es_launch_status(launch) < 0)
        g_usleep(1000);
    if (!es_capture_refusal(capture))
        return es_session_take(session, capture, TRUE);
    g_propagate_error(error, g_error_copy(es_capture_refusal(capture)));
    return NULL;
}

gboolean es_selftest(gboolean *keeps_last_counts, GError **error)
{
    /* It stays open across the exec, which finds the program by it. */
    g_auto(EsFd) program = memfd_create("evalsnoop-selftest", 0);
    gssize size = (gssize)((guintptr)es_selftest_program_end - (guintptr)es_selftest_program);
    if (program < 0 || write(program, es_selftest_program, size) != size)
        return es_fail(error, "check the limits on open files and memory, and vm.memfd_noexec",
                       "cannot unpack the program to trace: %s", g_strerror(errno));
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", program);
    g_autoptr(EsRecording) recording =
        trace(&(EsScope){.command = (char *const[]){path, NULL}}, error);
    if (!recording)
        return FALSE;
    *keeps_last_counts = calls_of(recording, EVALSNOOP_SELFTEST_HELD) == EVALSNOOP_SELFTEST_CALLS;
    guint64 counted = calls_of(recording, EVALSNOOP_SELFTEST_SENT);
    return counted == EVALSNOOP_SELFTEST_CALLS ||
           es_fail(
               error,
               "trust no count on this host; run this again with EVALSNOOP_DEBUG=1, and report it",
               "a probed program made %d calls, and %" G_GUINT64_FORMAT " were counted",
               EVALSNOOP_SELFTEST_CALLS, counted);
}
