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

typedef struct {
    const EsRun *request;
    const EsScope *scope;
    const EsRunHooks *hooks;
    void *context;
    gboolean attaches; /* to probes */
    EsLaunch *launch;  /* NULL when attached */
    EsRelay *relay;    /* while there is a command to pass signals to */
    EsSpool *messages;
    EsSession *session;
    EsCapture *capture; /* NULL under a front end */
    guint64 *omitted; /* for each plan, the processes that it lacked in reports that left it out */
    gboolean has_told_refusal, has_told_omission;
    gboolean is_overdue;   /* its duration was spent waiting for an agent */
    gboolean has_reported; /* for the last time */
} Run;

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

static guint count_traced(const Run *run)
{
    return run->capture ? es_capture_traced(run->capture) : es_session_found(run->session);
}

static const GError *refusal_of(const Run *run)
{
    return run->capture ? es_capture_refusal(run->capture) : NULL;
}

static gboolean fail_with(const GError *refusal, GError **error)
{
    g_propagate_error(error, g_error_copy(refusal));
    return FALSE;
}

/* Fails, with the reason, unless at least one interpreter is or was traced. */
static gboolean check_traced(const Run *run, const char *target, GError **error)
{
    if (count_traced(run))
        return TRUE;
    if (refusal_of(run))
        return fail_with(refusal_of(run), error);
    return es_fail(error, "name a Python process or command; `evalsnoop list` shows those running",
                   "found no Python interpreter in %s", target);
}

static const EsPlan *plan_of(const Run *run, guint index)
{
    return run->request->plans->pdata[index];
}

/* Whether the part of this plan has refused every interpreter so far. */
static gboolean is_refused(const Run *run, guint index)
{
    EsPartState part = es_capture_part(run->capture, index);
    return part.refusal && !part.traced;
}

/* Fails if a verb that the user asked for has been refused by every interpreter. */
static gboolean check_each_part(const Run *run, GError **error)
{
    for (guint i = 0; run->capture && i < run->request->plans->len; i++)
        if (!plan_of(run, i)->is_optional && is_refused(run, i))
            return fail_with(es_capture_part(run->capture, i).refusal, error);
    return TRUE;
}

/* Names the optional parts that lack an interpreter which the others trace. */
static void tell_omissions(Run *run)
{
    if (!run->capture || run->has_told_omission || !count_traced(run))
        return;
    g_autoptr(GString) prefix = g_string_new(NULL);
    const GError *first = NULL, *told = refusal_of(run);
    for (guint i = 0; i < run->request->plans->len; i++) {
        const GError *reason = es_capture_part(run->capture, i).refusal;
        if (!reason || !plan_of(run, i)->is_optional ||
            (told && g_str_equal(reason->message, told->message)))
            continue;
        g_string_append_printf(prefix, "%s%s", first ? ", " : "warning: for ",
                               plan_of(run, i)->contents->verb);
        first = first ? first : reason;
    }
    if (first)
        es_say_error(g_string_append(prefix, ": ")->str, first);
    run->has_told_omission = first != NULL;
}

/* The refusal of a lone target is not told here, since it ends the run as an error. */
static void tell_refusals(Run *run)
{
    if (!run->has_told_refusal && refusal_of(run) &&
        (es_scope_is_wide(run->scope) || count_traced(run))) {
        es_say_error("warning: ", refusal_of(run));
        run->has_told_refusal = TRUE;
    }
    tell_omissions(run);
}

/* Whether some part has nothing to trace until an agent arrives. Under --inject, the user wants
 * more than what a part can do without one. */
static gboolean awaits_agent(const Run *run)
{
    for (guint i = 0; run->capture && i < run->request->plans->len; i++) {
        EsPartState part = es_capture_part(run->capture, i);
        if (part.awaits_agent && part.traced <= (run->scope->inject ? part.making_do : 0))
            return TRUE;
    }
    return FALSE;
}

/* Returns FALSE if a signal or the run's duration has ended the wait. */
static gboolean await_agent(Run *run)
{
    guint64 duration = run->request->duration_ns;
    guint64 end = duration ? es_now_ns() + duration : G_MAXUINT64;
    while (awaits_agent(run) && !es_signals_ask_to_stop() && es_now_ns() < end)
        wait_for_events(run, end);
    if (!awaits_agent(run))
        return TRUE;
    es_session_give_up_waiting(run->session);
    run->is_overdue = TRUE;
    return FALSE;
}

static gboolean attach(Run *run, GError **error)
{
    guint pid = run->scope->pid;
    if (!es_proc_check_access(pid, error) || !es_session_follow(run->session, error))
        return FALSE;
    EsProcStat stat;
    while (!count_traced(run) && !refusal_of(run) && !awaits_agent(run) &&
           es_proc_stat(pid, &stat) && es_proc_age_ns(&stat) < STARTING_UP_NS)
        wait_for_events(run, es_now_ns() + 10 * ES_MILLISECOND);

    g_autofree char *command = es_proc_command(pid);
    g_autofree char *target = g_strdup_printf("PID %u (%.80s)", pid, command);
    await_agent(run);
    if (!check_traced(run, target, error) || !check_each_part(run, error))
        return FALSE;
    es_say("tracing %s with `%s`; Ctrl-C ends it", target, run->request->name);
    return TRUE;
}

static gboolean watch(Run *run, GError **error)
{
    if (!es_session_follow(run->session, error))
        return FALSE;
    if (run->scope->inject && !await_agent(run) && !check_traced(run, "that scope", error))
        return FALSE;
    g_autoptr(GError) limit = NULL;
    if (!es_host_check_other_users(&limit))
        es_say_error("warning: ", limit);
    const char *group = run->scope->cgroup ? run->scope->cgroup : run->scope->service;
    es_say("tracing every interpreter%s%s (%u so far) with `%s`; Ctrl-C ends it",
           group ? " of " : "", group ? group : "", count_traced(run), run->request->name);
    return TRUE;
}

static gboolean launch(Run *run, GError **error)
{
    EsInterpreter interpreter = es_command_interpreter(run->scope->command);
    guint pid = es_launch_pid(run->launch);
    if ((run->attaches && !es_check_probing(error)) ||
        (interpreter.image && run->capture &&
         !es_capture_check(run->capture, &interpreter, error)) ||
        !es_follower_add_tree(es_session_follower(run->session), pid, error) ||
        !(run->relay = es_relay_new(es_session_follower(run->session), pid, error)))
        return FALSE;
    es_say("tracing PID %u (%s) with `%s`", pid, run->scope->command[0], run->request->name);
    return es_launch_release(run->launch, error);
}

static void note_ending(gpointer data, gpointer context)
{
    EsRecording *recording = data;
    const Run *run = context;
    recording->exit_status = es_follower_root_status(es_session_follower(run->session));
    recording->interrupted = run->launch && recording->exit_status < 0 && es_signals_ask_to_stop();
    g_ptr_array_foreach(recording->parts, note_ending, context);
}

/* Leaves out each optional part for which only the others have found an interpreter, since its
 * empty table would say that nothing happened. Once it has one, those that it lacks are a loss to
 * it and to the whole, even if they came in an earlier interval. */
static void drop_omitted(Run *run, EsRecording *whole)
{
    for (guint i = whole->parts->len; i--;) {
        EsRecording *part = whole->parts->pdata[i];
        es_recording_lose(part, ES_LOSS_UNTRACED, run->omitted[i]);
        guint64 lacked = es_recording_loss(part, ES_LOSS_UNTRACED);
        gboolean omits = plan_of(run, i)->is_optional && is_refused(run, i) && count_traced(run);
        run->omitted[i] = omits ? lacked : 0;
        if (omits)
            g_ptr_array_remove_index(whole->parts, i);
        else
            es_recording_lose(whole, ES_LOSS_UNTRACED,
                              lacked - MIN(lacked, es_recording_loss(whole, ES_LOSS_UNTRACED)));
    }
}

static gboolean report(Run *run, gboolean last, GError **error)
{
    if (last)
        es_session_give_up_waiting(run->session);
    g_autoptr(EsRecording) whole =
        run->capture ? es_session_take(run->session, run->capture, last) : NULL;
    if (last)
        heed_second_signal(run);
    gboolean needs_target = last && !es_scope_is_wide(run->scope);
    if (needs_target &&
        !check_traced(run, run->launch ? run->scope->command[0] : "the process", error))
        return FALSE;
    if (!whole)
        return TRUE;
    if (last)
        note_ending(whole, run);
    tell_omissions(run);
    drop_omitted(run, whole);
    /* What the other parts have found is written first. */
    return run->hooks->report(whole, run->context, error) &&
           (!needs_target || check_each_part(run, error));
}

static gboolean goes_on(const Run *run)
{
    gboolean has_target =
        es_scope_is_wide(run->scope) ||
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
    guint64 duration = run->request->duration_ns, interval = run->request->interval_ns;
    guint64 now = es_now_ns();
    guint64 end = run->is_overdue ? now : duration ? now + duration : G_MAXUINT64;
    guint64 next_report = interval ? now + interval : G_MAXUINT64;

    while (!es_signals_ask_to_stop() && goes_on(run) && (now = es_now_ns()) < end) {
        gboolean is_put_off = is_reader_behind(run);
        if (now >= next_report && !is_put_off) {
            if (!report(run, FALSE, error))
                return FALSE;
            next_report += ((now - next_report) / interval + 1) * interval;
        }
        wait_for_events(run, is_put_off ? end : MIN(end, next_report));
        tell_refusals(run);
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

static int run_session(Run *run, GError **error)
{
    g_autoptr(EsSession) session = run->session = es_session_new(run->scope, error);
    GPtrArray *plans = run->request->plans;
    if (!session || (plans && !(run->capture = es_session_start(session, plans, error))))
        return -1;
    gboolean (*begin)(Run *, GError **) = es_scope_is_wide(run->scope) ? watch : attach;
    const EsRunHooks *hooks = run->hooks;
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

/* Whether the command is a stock interpreter that gives the plan all it needs as it is. */
static gboolean does_without_agent(const EsPlan *plan, const EsInterpreter *launched)
{
    return launched->image && es_interpreter_is_stock(launched) &&
           es_plan_check(plan, launched, NULL) && !es_plan_prefers_agent(plan, launched);
}

/* A front end may start a capture of any verb, so its command always gets the agent. */
static EsLaunchFlags launch_flags(const Run *run)
{
    const GPtrArray *plans = run->request->plans;
    EsInterpreter launched = es_command_interpreter(run->scope->command);
    gboolean takes_agent = !plans;
    for (guint i = 0; plans && i < plans->len; i++)
        takes_agent |=
            es_plan_takes_agent(plan_of(run, i)) && !does_without_agent(plan_of(run, i), &launched);
    return (run->attaches ? ES_LAUNCH_FOR_PROBES : 0) |
           (run->scope->no_children ? 0 : ES_LAUNCH_WITH_CHILDREN) |
           (takes_agent ? ES_LAUNCH_WITH_AGENT : 0);
}

int es_run(const EsRun *request, const EsRunHooks *hooks, void *context, GError **error)
{
    const EsScope *scope = &request->scope;
    Run run = {request, scope, hooks, context, request->will_attach};
    guint plans = request->plans ? request->plans->len : 0;
    G_GNUC_UNUSED g_autofree guint64 *omitted = run.omitted = g_new0(guint64, plans);
    for (guint i = 0; i < plans; i++)
        run.attaches |= es_plan_attaches(plan_of(&run, i));
    g_autoptr(EsLaunch) launched = NULL;
    if (scope->command) {
        launched = run.launch = es_launch_new(scope->command, launch_flags(&run), error);
        if (!launched)
            return -1;
    } else if (!es_proc_check_mounted(error) ||
               (!es_scope_is_wide(scope) && !es_check_pid(scope->pid, error))) {
        return -1;
    }
    if (!es_signals_catch(launched != NULL, error))
        return -1;
    run.messages = es_spool_messages();
    int status = run_session(&run, error);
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
