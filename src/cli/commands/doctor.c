#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "agent/files.h"
#include "base/fd.h"
#include "base/text.h"
#include "cli/selftest.h"
#include "cli/shared_options.h"
#include "cli/ways.h"
#include "session/bpf.h"
#include "session/hints.h"
#include "session/relay.h"
#include "session/session.h"
#include "sources/sampler/peek.h"
#include "sources/stock_gc.h"
#include "sources/stock_gil/stock_gil.h"
#include "target/host.h"
#include "target/process/proc.h"
#include "verbs/profile/profile.h"

/* `label` says how a user would ask for the plan. */
static gboolean try_plan(EsSession *session, EsPlan *plan, const char *label, GError **error)
{
    EsCapture *capture = es_session_start_one(session, plan, error);
    if (capture)
        es_session_stop(session, capture);
    else
        g_prefix_error(error, "%s: ", label);
    return capture != NULL;
}

/* These bring more programs, and branches that the verifier otherwise skips. */
static gboolean try_whole_sampler(EsSession *session, GError **error)
{
    EsPlan *plan = es_verb_plan(&es_profile_verb);
    EsSampling *sampling = &((EsProfileConfig *)plan->config)->sampling;
    sampling->wall = sampling->native = TRUE;
    return try_plan(session, plan, "profile --wall --native", error);
}

/* `profile` loads this only where Yama is strict. */
static gboolean try_peek(GError **error)
{
    g_auto(EsFd) source = es_peek_open(getpid());
    return source >= 0 || es_bpf_fail(errno, "load the BPF program that reads memory", error);
}

/* Every verb loads this when it launches a command. */
static gboolean try_relay(EsSession *session, GError **error)
{
    g_autoptr(EsRelay) relay = es_relay_new(es_session_follower(session), getpid(), error);
    return relay != NULL;
}

/* Asking the kernel to take the real programs says more than its version number would. */
static gboolean check_programs(GError **error)
{
    static const EsScope nothing;
    g_autoptr(EsSession) session = es_session_new(&nothing, error);
    if (!session)
        return FALSE;
    for (const EsVerb *const *verb = es_verbs; *verb; verb++)
        if (!(*verb)->look &&
            !try_plan(session, es_verb_plan(*verb), (*verb)->contents.verb, error))
            return FALSE;
    return try_whole_sampler(session, error) &&
           es_stock_gc_try(es_session_follower(session), error) &&
           es_stock_gil_try(es_session_follower(session), error) && try_peek(error) &&
           try_relay(session, error);
}

static gboolean keeps_last_counts = TRUE;

static gboolean check_counting(GError **error)
{
    return es_selftest(&keeps_last_counts, error);
}

static const struct {
    const char *name;
    gboolean (*check)(GError **error);
    const char *when_well;
} checks[] = {
    {"proc", es_proc_check_mounted, "/proc shows this PID namespace"},
    {"btf", es_host_check_btf, "the kernel describes its types"},
    {"uprobes", es_host_check_uprobes, "the kernel can attach to USDT probes"},
    {"privileges", es_host_check_privileges, "this process may trace"},
    {"bpf", check_programs, "the kernel accepts the BPF programs of every verb"},
    {"probes", es_check_probing, "this process may attach to probes"},
    {"counting", check_counting, "a probed program was traced, and its calls were counted exactly"},
};

static void print_check(const char *name, const char *verdict, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    printf("%-5s %-11s %s\n", verdict, name, lines[0]);
    for (char **line = lines + 1; *line; line++)
        printf("%-17s %s\n", "", *line);
}

/* What limits tracing, but does not stop it. */
static void print_notes(void)
{
    g_autoptr(GError) limit = NULL;
    if (!es_host_check_other_users(&limit))
        print_check("users", "note", limit->message);
    g_autoptr(GError) unpacking = NULL;
    if (!es_agent_preload_path(&unpacking))
        print_check("agent", "note", unpacking->message);
    if (!keeps_last_counts)
        print_check("kills", "note",
                    "this kernel cannot be hooked as a process ends, so one that is killed loses "
                    "its last counts");
    if (!es_host_has_steady_ticks())
        print_check("clock", "note",
                    "the CPU's tick counter is unsteady here, so `calls` uses a slower clock");
}

static void print_ways(const json_t *processes)
{
    for (gsize i = 0; i < json_array_size(processes); i++) {
        const json_t *process = json_array_get(processes, i);
        g_autofree char *name =
            g_strdup_printf("PID %lld", json_integer_value(json_object_get(process, "pid")));
        g_autofree char *line =
            g_strconcat(json_string_value(json_object_get(process, "runtime")), ": ",
                        json_string_value(json_object_get(process, "detail")), NULL);
        g_autofree char *text = es_text_printable(line);
        print_check(name, json_is_true(json_object_get(process, "probes")) ? "ok" : "note", text);
    }
}

static int run(EsParser *parser, void *values, GError **error)
{
    gboolean as_text = strcmp(*(const char **)values, "text") == 0;
    struct utsname host;
    uname(&host);
    if (as_text)
        printf("evalsnoop " ES_VERSION " on Linux %s, %s\n", host.release, host.machine);

    json_t *results = json_array();
    gboolean all_well = TRUE;
    for (gsize i = 0; i < G_N_ELEMENTS(checks); i++) {
        if ((checks[i].check == check_programs || checks[i].check == check_counting) && !all_well)
            break; /* it could only repeat an earlier finding */
        g_autoptr(GError) finding = NULL;
        gboolean well = checks[i].check(&finding);
        g_autofree char *text = well ? g_strdup(checks[i].when_well) : es_error_text(finding);
        all_well &= well;
        if (as_text)
            print_check(checks[i].name, well ? "ok" : "FAIL", text);
        json_array_append_new(
            results, json_pack("{ss sb ss}", "name", checks[i].name, "ok", well, "detail", text));
    }
    guint hidden;
    json_t *processes =
        es_proc_check_mounted(NULL) ? es_describe_interpreters(&hidden) : json_array();
    json_auto_t *report = json_pack("{si ss ss sb so so}", "format_version", ES_FORMAT_VERSION,
                                    "verb", "doctor", "kernel", host.release, "ok", all_well,
                                    "checks", results, "processes", processes);
    if (!as_text) {
        json_dumpf(report, stdout, JSON_COMPACT);
        putchar('\n');
    } else {
        print_notes();
        print_ways(processes);
    }
    return all_well ? EXIT_SUCCESS : EXIT_FAILURE;
}

const EsCommand es_doctor_command = {
    .name = "doctor",
    .summary = "what this host lacks for tracing, and how to mend it",
    .operands = "",
    .examples = "  sudo evalsnoop doctor\n",
    .size = sizeof(const char *),
    .bind = es_bind_text_or_json,
    .check = es_check_no_operands,
    .run = run,
};
