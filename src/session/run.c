#include "session/run.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/signals.h"
#include "base/units.h"
#include "evalsnoop/abi.h"
#include "session/hints.h"
#include "session/launch.h"
#include "session/relay.h"
#include "target/host.h"
#include "target/process/proc.h"

/* A process this young may have no interpreter yet, as in `python & evalsnoop -p $!`. */
#define STARTING_UP_NS (500 * ES_MILLISECOND)

enum {
    READER_PATIENCE_MS = 1000,
    MAX_UNREAD_MESSAGE_BYTES = 1 << 20,
};

const EsOption es_timing_options[] = {
    {"duration", 'd', ES_OPTION_DURATION, "TIME", "stop after TIME: 10, 10s, 500ms, 2m", NULL,
     ES_MILLISECOND},
    {"interval", 'i', ES_OPTION_DURATION, "TIME", "report each TIME by itself", NULL,
     10 * ES_MILLISECOND},
    {NULL},
};

typedef struct {
    const char *verb;
    const EsOptions *options;
    EsLaunch *launch; /* NULL when attached */
    EsRelay *relay;   /* while there is a command to pass signals to */
    EsSpool *messages;
    EsSession *session;
    EsTracer *tracer;
    EsReporter report;
    const EsRunHooks *hooks;
    void *context;
    gboolean has_reported; /* for the last time */
} Run;

gboolean es_check_target(const char *verb, const EsOptions *options, GError **error)
{
    g_autofree char *hint = g_strdup_printf(
        "use `evalsnoop %s -p PID` or `evalsnoop %s -- COMMAND [ARG...]`, or --cgroup or --all",
        verb, verb);
    const char *stray = es_options_operands(options)[0];
    if (stray)
        return es_misuse(error, hint, "unexpected argument '%s'", stray);
    int targets = es_options_given(options, "pid") + es_options_given(options, "cgroup") +
                  es_options_given(options, "all") + (es_options_command(options)[0] != NULL);
    if (targets != 1)
        return es_misuse(error, hint, "%s", targets ? "more than one target" : "nothing to trace");
    if (es_target_is_place(options) && es_options_given(options, "no-children"))
        return es_misuse(error, "leave it out", "--no-children goes only with -p or a command");
    return TRUE;
}

static gboolean keep_source(gpointer unused)
{
    return G_SOURCE_CONTINUE;
}

static gboolean is_suspended(pid_t command)
{
    siginfo_t info = {0};
    return waitid(P_PID, command, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 && info.si_pid;
}

/* Handles one round of events, waiting no longer than until `deadline_ns`. */
static void wait_for_events(const Run *run, guint64 deadline_ns)
{
    guint64 now = es_now_ns();
    guint64 wait_ns = MIN(deadline_ns - MIN(now, deadline_ns), ES_SECOND);
    guint alarm = g_timeout_add((wait_ns + ES_MILLISECOND - 1) / ES_MILLISECOND, keep_source, NULL);
    g_main_context_iteration(NULL, TRUE);
    g_source_remove(alarm);
    if (run->relay && is_suspended((pid_t)es_launch_pid(run->launch)))
        es_signals_suspend_too();
}

/* A second signal gives a reader that has stalled a last chance to make room. The count alone would
 * not do: timeout(1) sends its signal twice, and that must not cost the report. */
static void heed_second_signal(const Run *run)
{
    int number = es_signals_take_repeat();
    if (!number)
        return;
    EsSpool *output = run->hooks->output;
    gboolean is_lost = (!run->has_reported || es_spool_backlog(output)) &&
                       es_spool_is_stalled(output, READER_PATIENCE_MS);
    /* Messages alone are not worth the report. */
    if ((is_lost && run->messages == output) ||
        es_spool_is_stalled(run->messages, READER_PATIENCE_MS))
        es_spool_abandon(run->messages);
    if (!is_lost)
        return;
    es_say("nothing reads the output, so the rest of it is lost");
    if (run->relay)
        es_relay_flush(run->relay);
    _exit(ES_SIGNALLED_STATUS + number);
}

static void await_reader(const Run *run, EsSpool *spool)
{
    while (es_spool_backlog(spool)) {
        heed_second_signal(run);
        if (es_spool_backlog(spool))
            wait_for_events(run, G_MAXUINT64);
    }
}

/* Fails, with the reason, unless at least one interpreter is or was traced. */
static gboolean check_traced(const Run *run, const char *target, GError **error)
{
    if (es_tracer_added(run->tracer))
        return TRUE;
    const GError *refusal = es_tracer_refusal(run->tracer);
    if (refusal) {
        g_propagate_error(error, g_error_copy(refusal));
        return FALSE;
    }
    return es_fail(error, "name a Python process or command; `evalsnoop list` shows those running",
                   "found no Python interpreter in %s", target);
}

static gboolean attach(Run *run, GError **error)
{
    guint pid = es_options_number(run->options, "pid");
    if (!es_proc_check_access(pid, error) || !es_session_follow(run->session, run->options, error))
        return FALSE;
    EsProcStat stat;
    while (!es_tracer_added(run->tracer) && !es_tracer_refusal(run->tracer) &&
           es_proc_stat(pid, &stat) && es_proc_age_ns(&stat) < STARTING_UP_NS)
        wait_for_events(run, es_now_ns() + 10 * ES_MILLISECOND);
    g_autofree char *command = es_proc_command(pid);
    g_autofree char *target = g_strdup_printf("PID %u (%.80s)", pid, command);
    if (!check_traced(run, target, error))
        return FALSE;
    es_say("tracing %s with `%s`; Ctrl-C ends it", target, run->verb);
    return TRUE;
}

static gboolean watch(Run *run, GError **error)
{
    if (!es_session_follow(run->session, run->options, error))
        return FALSE;
    g_autoptr(GError) limit = NULL;
    if (!es_host_check_other_users(&limit))
        es_say_error("warning: ", limit);
    const char *cgroup = es_options_text(run->options, "cgroup");
    es_say("tracing every interpreter%s%s (%u so far) with `%s`; Ctrl-C ends it",
           cgroup ? " of " : "", cgroup ? cgroup : "", es_tracer_added(run->tracer), run->verb);
    return TRUE;
}

static gboolean launch(Run *run, GError **error)
{
    const EsImage *image = es_command_image(es_options_command(run->options));
    guint pid = es_launch_pid(run->launch);
    if ((run->tracer->collector->needs_probes && !es_check_probing(error)) ||
        (image && !run->tracer->collector->check(run->tracer, image, error)) ||
        !es_follower_add_tree(es_session_follower(run->session), pid, error) ||
        !(run->relay = es_relay_new(es_session_follower(run->session), pid, error)))
        return FALSE;
    es_say("tracing PID %u (%s) with `%s`", pid, es_options_command(run->options)[0], run->verb);
    return es_launch_release(run->launch, error);
}

static void note_ending(const Run *run, EsRecording *recording)
{
    recording->exit_status = es_follower_root_status(es_session_follower(run->session));
    recording->interrupted = run->launch && recording->exit_status < 0 && es_signals_ask_to_stop();
}

static gboolean report(Run *run, gboolean last, GError **error)
{
    g_autoptr(EsRecording) recording = es_session_take(run->session, run->tracer, last);
    if (last) {
        heed_second_signal(run);
        note_ending(run, recording);
    }
    const char *target = run->launch ? es_options_command(run->options)[0] : "the process";
    if (last && !es_target_is_place(run->options) && !check_traced(run, target, error))
        return FALSE;
    return run->report(recording, run->context, error);
}

static gboolean goes_on(const Run *run)
{
    gboolean has_target =
        es_target_is_place(run->options) ||
        g_hash_table_size(es_follower_processes(es_session_follower(run->session)));
    return !es_spool_failure(run->hooks->output) &&
           (run->hooks->goes_on ? run->hooks->goes_on(run->context, has_target) : has_target);
}

/* A report is put off while the one before it is unread. It then covers a longer time. */
static gboolean is_reader_behind(const Run *run)
{
    return es_spool_backlog(run->hooks->output) ||
           es_spool_backlog(run->messages) > MAX_UNREAD_MESSAGE_BYTES;
}

static gboolean trace(Run *run, GError **error)
{
    guint64 duration = es_options_number(run->options, "duration");
    guint64 interval = es_options_number(run->options, "interval");
    guint64 now = es_now_ns();
    guint64 end = duration ? now + duration : G_MAXUINT64;
    guint64 next_report = interval ? now + interval : G_MAXUINT64;
    gboolean warned = FALSE;
    gboolean is_place = es_target_is_place(run->options);
    while (!es_signals_ask_to_stop() && goes_on(run) && (now = es_now_ns()) < end) {
        gboolean is_put_off = is_reader_behind(run);
        if (now >= next_report && !is_put_off) {
            if (!report(run, FALSE, error))
                return FALSE;
            next_report += ((now - next_report) / interval + 1) * interval;
        }
        wait_for_events(run, is_put_off ? end : MIN(end, next_report));
        if (!warned && (is_place || es_tracer_added(run->tracer)) &&
            es_tracer_refusal(run->tracer)) {
            es_say_error("warning: ", es_tracer_refusal(run->tracer));
            warned = TRUE;
        }
    }
    return report(run, TRUE, error);
}

/* The command is the user's: it is never ended, except by a signal that was meant for it. */
static int await_command(Run *run, gboolean may_linger)
{
    es_relay_stop_holding(run->relay);
    if (may_linger && !es_signals_ask_to_stop() && es_launch_status(run->launch) < 0)
        es_say("done; waiting for the command to end");
    int status;
    while ((status = es_launch_status(run->launch)) < 0)
        wait_for_events(run, G_MAXUINT64);
    return status;
}

/* Waits for the reader only now that the session is gone, so that no target waits with us. */
static gboolean deliver(Run *run, gboolean traced, GError **error)
{
    const EsRunHooks *hooks = run->hooks;
    prctl(PR_SET_NAME, EVALSNOOP_DONE_NAME);
    run->has_reported = TRUE;
    await_reader(run, hooks->output);
    return traced && (!hooks->check_output || hooks->check_output(run->context, error));
}

static int run_session(Run *run, const EsCollector *collector, GError **error)
{
    g_autoptr(EsSession) session = run->session = es_session_new(run->options, error);
    if (!session)
        return -1;
    run->tracer = es_session_start(session, run->verb, collector, run->options, error);
    gboolean (*begin)(Run *, GError **) = es_target_is_place(run->options) ? watch : attach;
    if (!run->tracer)
        return -1;
    const EsRunHooks *hooks = run->hooks;
    if (hooks->opened)
        hooks->opened(run->tracer->recording, run->context);
    gboolean began = (!hooks->prepare || hooks->prepare(session, run->context, error)) &&
                     (run->launch ? launch : begin)(run, error);
    gboolean traced =
        began && (!hooks->start || hooks->start(run->context, error)) && trace(run, error);
    if (hooks->finish)
        hooks->finish(run->context);
    if (!began)
        return -1;
    gboolean may_linger =
        g_hash_table_size(es_follower_processes(es_session_follower(session))) > 0;
    g_clear_pointer(&session, es_session_free);
    if (deliver(run, traced, error))
        return run->launch ? await_command(run, may_linger) : 0;
    if (!run->launch)
        return -1;
    /* The command may run for hours yet, so the failure is told now. */
    int status = g_error_matches(*error, ES_ERROR, ES_ERROR_NO_READER) ? ES_ERROR_NO_READER
                                                                       : ES_ERROR_FAILED;
    es_say_error("", *error);
    g_clear_error(error);
    await_command(run, may_linger);
    return status;
}

int es_run(const char *verb, const EsCollector *collector, const EsOptions *options,
           EsReporter reporter, const EsRunHooks *hooks, void *context, GError **error)
{
    char *const *command = es_options_command(options);
    g_autoptr(EsLaunch) launched = NULL;
    if (command[0]) {
        launched = es_launch_new(command, collector->needs_probes,
                                 !es_options_given(options, "no-children"), error);
        if (!launched)
            return -1;
    } else if (!es_proc_check_mounted(error) ||
               (!es_target_is_place(options) &&
                !es_check_pid(es_options_number(options, "pid"), error))) {
        return -1;
    }
    if (!es_signals_catch(launched != NULL, error))
        return -1;
    Run run = {verb, options, launched, .report = reporter, .hooks = hooks, .context = context};
    run.messages = es_spool_messages();
    int status = run_session(&run, collector, error);
    g_clear_pointer(&run.relay, es_relay_free);
    /* Left to main(), the error could still be in the spool when the process ends. */
    if (status < 0) {
        status = (*error)->domain == ES_ERROR ? (*error)->code : ES_ERROR_FAILED;
        es_say_error("", *error);
        g_clear_error(error);
    }
    run.has_reported = TRUE;
    await_reader(&run, run.messages);
    return status;
}
