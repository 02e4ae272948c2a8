#include "collect/runner.h"

#include <sys/prctl.h>

#include "base/error.h"
#include "base/signals.h"
#include "base/units.h"
#include "collect/launch.h"
#include "evalsnoop/abi.h"
#include "target/host.h"
#include "target/proc.h"

/* A process this young may have no interpreter yet, as in `python & evalsnoop -p $!`. */
#define STARTING_UP_NS (500 * ES_MILLISECOND)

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
    EsSession *session;
    EsTracer *tracer;
    EsReporter report;
    const EsRunHooks *hooks;
    void *context;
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

/* Handles one round of events, waiting no longer than until `deadline_ns`. */
static void wait_for_events(guint64 deadline_ns)
{
    guint64 now = es_now_ns();
    guint64 wait_ns = MIN(deadline_ns - MIN(now, deadline_ns), ES_SECOND);
    guint alarm = g_timeout_add((wait_ns + ES_MILLISECOND - 1) / ES_MILLISECOND, keep_source, NULL);
    g_main_context_iteration(NULL, TRUE);
    g_source_remove(alarm);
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
        wait_for_events(es_now_ns() + 10 * ES_MILLISECOND);
    g_autofree char *command = es_proc_command(pid);
    g_autofree char *target = g_strdup_printf("PID %u (%.80s)", pid, command);
    if (!check_traced(run, target, error))
        return FALSE;
    es_say("tracing %s in %s; Ctrl-C ends it", run->verb, target);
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
    es_say("tracing %s in every interpreter%s%s (%u so far); Ctrl-C ends it", run->verb,
           cgroup ? " of " : "", cgroup ? cgroup : "", es_tracer_added(run->tracer));
    return TRUE;
}

static gboolean launch(Run *run, GError **error)
{
    const EsImage *image = es_command_image(es_options_command(run->options));
    guint pid = es_launch_pid(run->launch);
    if ((run->tracer->collector->needs_probes && !es_host_check_probing(error)) ||
        (image && !run->tracer->collector->check(run->tracer, image, error)) ||
        !es_follower_add_tree(es_session_follower(run->session), pid, error))
        return FALSE;
    es_say("tracing %s in PID %u (%s)", run->verb, pid, es_options_command(run->options)[0]);
    return es_launch_release(run->launch, error);
}

static gboolean report(Run *run, gboolean last, GError **error)
{
    g_autoptr(EsRecording) recording = es_session_take(run->session, run->tracer, last);
    if (last && run->launch && !check_traced(run, es_options_command(run->options)[0], error))
        return FALSE;
    return run->report(recording, run->context, error);
}

static gboolean goes_on(const Run *run)
{
    gboolean has_target =
        es_target_is_place(run->options) ||
        g_hash_table_size(es_follower_processes(es_session_follower(run->session)));
    return run->hooks->goes_on ? run->hooks->goes_on(run->context, has_target) : has_target;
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
        if (now >= next_report) {
            if (!report(run, FALSE, error))
                return FALSE;
            next_report += ((now - next_report) / interval + 1) * interval;
        }
        wait_for_events(MIN(end, next_report));
        if (!warned && (is_place || es_tracer_added(run->tracer)) &&
            es_tracer_refusal(run->tracer)) {
            es_say_error("warning: ", es_tracer_refusal(run->tracer));
            warned = TRUE;
        }
    }
    return report(run, TRUE, error);
}

/* The command is the user's: it is never ended, except by a signal meant for the whole job. */
static int await_command(const Run *run, gboolean may_linger)
{
    prctl(PR_SET_NAME, EVALSNOOP_DONE_NAME);
    if (may_linger && !es_signals_ask_to_stop() && es_launch_status(run->launch) < 0)
        es_say("done; waiting for the command to end");
    es_signals_finish_output();
    int status;
    while ((status = es_launch_status(run->launch)) < 0) {
        es_signals_pass_on();
        g_main_context_iteration(NULL, TRUE);
    }
    return status;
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
    gboolean began = (!hooks->prepare || hooks->prepare(session, run->context, error)) &&
                     (run->launch ? launch : begin)(run, error);
    gboolean traced =
        began && (!hooks->start || hooks->start(run->context, error)) && trace(run, error);
    if (hooks->finish)
        hooks->finish(run->context);
    if (!traced && !(began && run->launch))
        return -1;
    if (!run->launch)
        es_signals_finish_output();
    gboolean may_linger =
        g_hash_table_size(es_follower_processes(es_session_follower(session))) > 0;
    g_clear_pointer(&session, es_session_free);
    if (traced)
        return run->launch ? await_command(run, may_linger) : 0;
    /* The command may run for hours yet, so the failure is told now. */
    es_say_error("", *error);
    g_clear_error(error);
    await_command(run, may_linger);
    return ES_ERROR_FAILED;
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
                !es_proc_check_pid(es_options_number(options, "pid"), error))) {
        return -1;
    }
    if (!es_signals_catch(launched ? (pid_t)es_launch_pid(launched) : 0, error))
        return -1;
    Run run = {verb, options, launched, .report = reporter, .hooks = hooks, .context = context};
    return run_session(&run, collector, error);
}
