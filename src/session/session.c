#include "session/session.h"

#include <string.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "session/bpf.h"
#include "session/replies.h"
#include "target/host.h"
#include "target/process/proc.h"

enum {
    COLLECT_EVERY_MS = 1000,
};

const EsOption es_target_options[] = {
    {"pid", 'p', ES_OPTION_NUMBER, "PID", "attach to a running process", NULL, 1, G_MAXINT},
    {"cgroup", 0, ES_OPTION_TEXT, "PATH", "trace every interpreter in a cgroup and below it"},
    {"all", 0, ES_OPTION_FLAG, NULL, "trace every interpreter, also those that start later"},
    {"no-children", 0, ES_OPTION_FLAG, NULL, "do not follow child processes"},
    {"per-process", 0, ES_OPTION_FLAG, NULL, "keep each process's rows apart"},
    {NULL},
};

typedef struct {
    EsTracer tracer;   /* first, so that the two convert */
    GHashTable *added; /* the EsProcesses that it traces now */
    guint added_ever;
    GError *refusal;
    guint64 since_ns;
    gboolean finished;
} Running;

struct EsSession {
    EsFollower *follower;
    EsReplies *replies; /* NULL unless a command is launched */
    GPtrArray *running;
    guint timer;
};

static void refuse(Running *running, const EsProcess *process, const GError *reason)
{
    es_recording_lose(running->tracer.recording, ES_LOSS_UNTRACED, 1);
    if (!running->refusal) {
        running->refusal = g_error_copy(reason);
        g_prefix_error(&running->refusal, "cannot trace PID %u: ", process->pid);
    }
}

static void disown(EsTracer *tracer, const EsProcess *process, const GError *reason)
{
    Running *running = (Running *)tracer;
    running->added_ever -= g_hash_table_remove(running->added, process);
    refuse(running, process, reason);
}

static void offer(Running *running, const EsProcess *process)
{
    EsTracer *tracer = &running->tracer;
    g_autoptr(GError) error = NULL;
    if (running->finished)
        return;
    if (tracer->collector->check(tracer, process->interpreter.image, &error) &&
        tracer->collector->add(tracer, process, &error)) {
        g_hash_table_add(running->added, (gpointer)process);
        running->added_ever++;
        return;
    }
    refuse(running, process, error);
}

static void list_process(gpointer data, gpointer unused, gpointer recording)
{
    const EsProcess *process = data;
    es_recording_add_process(recording, process->id, process->command,
                             process->interpreter.image->runtime);
}

static void on_found(const EsProcess *process, void *context)
{
    EsSession *session = context;
    if (session->replies)
        es_replies_begin(session->replies, process);
    for (guint i = 0; i < session->running->len; i++)
        offer(session->running->pdata[i], process);
    if (session->replies)
        es_replies_conclude(session->replies, process);
}

/* It ran a binary that had no probes attached yet, and could not wait for us. */
static void refuse_as_missed(Running *running, const EsProcess *process)
{
    g_autoptr(GError) error = NULL;
    es_set_error(&error, ES_ERROR_FAILED,
                 "launch it with `evalsnoop VERB -- COMMAND`, and do not suspend evalsnoop",
                 "it ran a probed interpreter, and ended before evalsnoop could attach to that");
    refuse(running, process, error);
}

static void on_ended(const EsProcess *process, void *context)
{
    EsSession *session = context;
    gboolean was_found = process->interpreter.image != NULL;
    for (guint i = 0; i < session->running->len; i++) {
        Running *running = session->running->pdata[i];
        EsTracer *tracer = &running->tracer;
        gboolean ran = !running->finished && tracer->collector->remove(tracer, process);
        if (g_hash_table_remove(running->added, process) && ran)
            list_process((gpointer)process, NULL, tracer->recording);
    }
    /* It armed itself, and was gone before we could look. */
    for (guint i = 0; !was_found && process->interpreter.image && i < session->running->len; i++) {
        Running *running = session->running->pdata[i];
        running->added_ever++;
        list_process((gpointer)process, NULL, running->tracer.recording);
    }
    for (guint i = 0; process->ending == ES_ENDING_PROBED && i < session->running->len; i++) {
        Running *running = session->running->pdata[i];
        if (!running->finished && running->tracer.collector->needs_probes &&
            process->origin == ES_ORIGIN_EXEC && !process->interpreter.image)
            refuse_as_missed(running, process);
    }
    if (session->replies)
        es_replies_forget(session->replies, process);
}

static void update_processes(EsSession *session)
{
    guint64 dropped = es_follower_update(session->follower);
    for (guint i = 0; i < session->running->len; i++) {
        const EsTracer *tracer = session->running->pdata[i];
        es_recording_lose(tracer->recording, ES_LOSS_PROCESS_EVENTS, dropped);
    }
}

static void use_image(gpointer id, gpointer process, gpointer in_use)
{
    g_hash_table_add(in_use, (gpointer)((const EsProcess *)process)->interpreter.image);
}

static void retire_images(const EsSession *session)
{
    g_autoptr(GHashTable) in_use = g_hash_table_new(NULL, NULL);
    g_hash_table_foreach(es_follower_processes(session->follower), use_image, in_use);
    es_images_retire(in_use);
}

static gboolean on_timer(gpointer context)
{
    EsSession *session = context;
    update_processes(session);
    retire_images(session);
    for (guint i = 0; i < session->running->len; i++) {
        Running *running = session->running->pdata[i];
        const EsCollector *collector = running->tracer.collector;
        if (!running->finished && !(collector->rests && collector->rests(&running->tracer)))
            collector->collect(&running->tracer, FALSE);
    }
    return G_SOURCE_CONTINUE;
}

static json_t *text_json(const char *text)
{
    g_autofree char *valid = es_text_valid(text, strlen(text));
    return json_string(valid);
}

/* NULL if the option has no value. */
static json_t *option_json(const EsOptions *options, const EsOption *option)
{
    char *const *texts = es_options_list(options, option->name);
    if (option->type == ES_OPTION_FLAG)
        return es_options_given(options, option->name) ? json_true() : NULL;
    if (!*texts)
        return NULL;
    if (option->type == ES_OPTION_TEXT)
        return text_json(*texts);
    if (option->type != ES_OPTION_LIST)
        return json_integer((json_int_t)es_options_number(options, option->name));
    json_t *list = json_array();
    for (; *texts; texts++)
        json_array_append_new(list, text_json(*texts));
    return list;
}

static EsRecording *new_recording(const char *verb, const EsOptions *options)
{
    static const char *const not_settings[] = {"output",  "format",     "limit", "sort",
                                               "table",   "weight",     "pairs", "hist",
                                               "explain", "full-paths", NULL};
    EsRecording *recording = es_recording_new(verb);
    recording->host = es_text_intern(g_get_host_name(), strlen(g_get_host_name()));
    const GPtrArray *declared = es_options_declared(options);
    for (guint i = 0; i < declared->len; i++) {
        const EsOption *option = declared->pdata[i];
        if (!g_strv_contains(not_settings, option->name))
            json_object_set_new(recording->settings, option->name, option_json(options, option));
    }
    return recording;
}

static void running_free(gpointer data)
{
    Running *running = data;
    running->tracer.collector->close(&running->tracer);
    es_recording_free(running->tracer.recording);
    g_hash_table_unref(running->added);
    g_clear_error(&running->refusal);
    g_free(running);
}

EsTracer *es_session_start(EsSession *session, const char *verb, const EsCollector *collector,
                           const EsOptions *options, GError **error)
{
    Running *running = g_new0(Running, 1);
    running->tracer = (EsTracer){collector, options, session->follower,
                                 new_recording(verb, options), .disown = disown};
    running->added = g_hash_table_new(NULL, NULL);
    if (!collector->open(&running->tracer, error)) {
        running_free(running);
        return NULL;
    }
    running->since_ns = es_now_ns();
    running->tracer.recording->start_unix_ns = (guint64)g_get_real_time() * 1000;
    g_ptr_array_add(session->running, running);
    g_autoptr(GList) processes = g_hash_table_get_values(es_follower_processes(session->follower));
    for (GList *at = processes; at; at = at->next) {
        const EsProcess *process = at->data;
        if (process->interpreter.image)
            offer(running, process);
    }
    return &running->tracer;
}

void es_session_stop(EsSession *session, EsTracer *tracer)
{
    g_ptr_array_remove(session->running, tracer);
}

guint es_tracer_added(const EsTracer *tracer)
{
    return ((const Running *)tracer)->added_ever;
}

const GError *es_tracer_refusal(const EsTracer *tracer)
{
    return ((const Running *)tracer)->refusal;
}

EsRecording *es_session_take(EsSession *session, EsTracer *tracer, gboolean last)
{
    Running *running = (Running *)tracer;
    update_processes(session);
    guint64 now = es_now_ns(), unix_now = (guint64)g_get_real_time() * 1000;
    tracer->collector->collect(tracer, last);
    running->finished = last;

    EsRecording *recording = tracer->recording;
    g_hash_table_foreach(running->added, list_process, recording);
    /* A collector may have seen events after `now`. */
    recording->duration_ns = MAX(now - running->since_ns, last ? recording->duration_ns : 0);
    running->since_ns = now;
    tracer->recording = es_recording_new_like(recording);
    tracer->recording->start_unix_ns = unix_now;
    tracer->recording->duration_ns = 0;
    return recording;
}

EsFollower *es_session_follower(const EsSession *session)
{
    return session->follower;
}

gboolean es_target_is_place(const EsOptions *options)
{
    return es_options_given(options, "all") || es_options_given(options, "cgroup");
}

gboolean es_session_follow(EsSession *session, const EsOptions *options, GError **error)
{
    if (es_options_given(options, "cgroup"))
        return es_follower_add_cgroup(session->follower, es_options_text(options, "cgroup"), error);
    if (!es_options_given(options, "all"))
        return es_follower_add_tree(session->follower, es_options_number(options, "pid"), error);
    es_follower_add_all(session->follower);
    return TRUE;
}

/* Perf events take a descriptor for each CPU, and large hosts have more than the default allows. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

EsSession *es_session_new(const EsOptions *options, GError **error)
{
    static const EsFollowerHandlers handlers = {on_found, on_ended};
    if (!es_proc_check_mounted(error) || !es_host_check_privileges(error) ||
        !es_host_check_btf(error))
        return NULL;
    es_bpf_quieten();
    raise_descriptor_limit();
    g_autoptr(EsSession) session = g_new0(EsSession, 1);
    session->running = g_ptr_array_new_with_free_func(running_free);
    session->follower =
        es_follower_new(!es_options_given(options, "no-children"), &handlers, session, error);
    if (!session->follower)
        return NULL;
    if (es_options_command(options)[0])
        session->replies = es_replies_new(session->follower);
    session->timer = g_timeout_add(COLLECT_EVERY_MS, on_timer, session);
    return g_steal_pointer(&session);
}

void es_session_free(EsSession *session)
{
    g_clear_handle_id(&session->timer, g_source_remove);
    g_ptr_array_unref(session->running);
    g_clear_pointer(&session->replies, es_replies_free);
    g_clear_pointer(&session->follower, es_follower_free);
    g_free(session);
}
