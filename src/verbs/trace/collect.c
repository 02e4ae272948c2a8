/* Each process's raw events go through a pairing. The events that come out go to the timeline, if
 * one is being streamed, and otherwise into the table. */
#include "base/pool.h"
#include "sources/probes/labels.h"
#include "sources/probes/ticks.h"
#include "target/process/clock.h"
#include "verbs/trace/pairing.h"
#include "verbs/trace/trace.h"

const char *const es_event_kinds[] = {"lines", "exceptions", "c-calls", NULL};
static const guint64 event_features[] = {EVALSNOOP_FEATURE_TRACE_LINES,
                                         EVALSNOOP_FEATURE_TRACE_EXCEPTIONS,
                                         EVALSNOOP_FEATURE_TRACE_C_CALLS};

typedef struct {
    EsProcessInfo info;
    EsPairing *pairing; /* NULL until it has events */
    GHashTable *gaps;   /* the lanes whose latest events were dropped, as the output was full */
    gint64 ahead_ns;    /* es_ticks_ahead() */
} Process;

typedef struct {
    EsPairingHost host;
    EsSubscription *sub;
    EsTimeline *timeline;  /* or NULL */
    GHashTable *processes; /* &id -> Process */
    GHashTable *subjects;  /* EsName -> EsSubject */
} Trace;

static void configure(const EsConfig *common, struct evalsnoop_slot *request)
{
    const EsTraceConfig *config = (const EsTraceConfig *)common;
    for (gsize i = 0; es_event_kinds[i]; i++)
        if (config->all_events ||
            (config->events && g_strv_contains(config->events, es_event_kinds[i])))
            request->features |= event_features[i];
    if (config->timeline && es_timeline_wants_usage(config->timeline))
        request->features |= EVALSNOOP_FEATURE_TRACE_USAGE;
    es_label_request(config->label, request);
    request->slower_than_ns = config->slower_than_ns;
}

/* --events takes calls of C functions only where the interpreter has them; --event insists. */
static guint64 optional(const EsConfig *config)
{
    return ((const EsTraceConfig *)config)->events
               ? EVALSNOOP_FEATURE_TRACE_TASKS
               : EVALSNOOP_FEATURE_TRACE_TASKS | EVALSNOOP_FEATURE_TRACE_C_CALLS;
}

static EsSubject *find_subject(void *context, guint64 id, gboolean is_python)
{
    Trace *trace = context;
    const EsName *name = es_probes_name(trace->sub, id);
    EsSubject *subject = g_hash_table_lookup(trace->subjects, name);
    if (subject)
        return subject;
    const char *none = es_intern("");
    subject = g_new(EsSubject, 1);
    *subject = (EsSubject){name->name, none, name->file};
    if (is_python) {
        /* The name of a function's module has the next id. */
        const EsName *module = es_names_known(es_probes_names(trace->sub->source), id + 1);
        *subject = (EsSubject){name->name, name->file, module ? module->name : none, name->line};
    }
    g_hash_table_insert(trace->subjects, (gpointer)name, subject);
    return subject;
}

static void name_thread(void *context, guint64 id, EsThread *thread)
{
    Trace *trace = context;
    const EsName *name = es_probes_name(trace->sub, id);
    if (thread->name == name->name && thread->tid == name->tid)
        return;
    thread->name = name->name;
    thread->tid = name->tid;
    if (trace->timeline)
        es_timeline_add_thread(trace->timeline, thread);
}

static const char *remark_on(const EsEvent *event)
{
    if (event->unseen)
        return es_unseen_names[event->unseen];
    if (event->entry == ES_UNSEEN_BEFORE)
        return es_unseen_names[event->entry];
    return event->raised ? "raised" : "";
}

static void record(Trace *trace, guint64 process, const EsEvent *event)
{
    gboolean is_call = event->kind == ES_EVENT_RETURN;
    if (!is_call && event->kind != ES_EVENT_LINE && event->kind != ES_EVENT_EXCEPTION)
        return;
    const char *kind = is_call                        ? es_callee_names[event->callee]
                       : event->kind == ES_EVENT_LINE ? "line"
                                                      : "exception";
    gboolean is_timed = is_call && es_event_is_timed(event);
    EsCell row[] = {
        [ES_PROCESS_COLUMN].number = process,
        [ES_TRACE_START].number = is_call ? event->began : event->time,
        [ES_TRACE_CALL].number = event->call,
        [ES_TRACE_THREAD].text = event->thread->name,
        [ES_TRACE_TID].number = event->thread->tid,
        [ES_TRACE_DEPTH].number = event->depth,
        [ES_TRACE_KIND].text = es_intern(kind),
        [ES_TRACE_NAME].text = event->subject->name,
        [ES_TRACE_MODULE].text = event->subject->module,
        [ES_TRACE_FILE].text = event->subject->file,
        [ES_TRACE_LINE].number = is_call ? event->subject->line : event->line,
        [ES_TRACE_REMARK].text = es_intern(remark_on(event)),
        [ES_TRACE_TASK].text = es_label_intern(event->task.name),
        [ES_TRACE_LABEL].text = es_label_intern(event->label),
        [ES_TRACE_COUNT].number = 1,
        [ES_TRACE_DURATION].number = is_timed ? es_elapsed(event->began, event->time) : 0,
    };
    es_part_add_row(trace->sub->part, &es_trace_calls_schema, row, 1);
}

static void emit(void *context, guint64 process, const EsEvent *event)
{
    Trace *trace = context;
    /* Events go on until the process notices that tracing is over, so the duration must grow. */
    EsRecording *recording = trace->sub->part->recording;
    recording->duration_ns =
        MAX(recording->duration_ns, es_elapsed(recording->start_unix_ns, event->time));
    if (trace->timeline)
        es_timeline_add(trace->timeline, event);
    else
        record(trace, process, event);
}

static void free_process(gpointer data)
{
    Process *process = data;
    g_clear_pointer(&process->pairing, es_pairing_free);
    g_hash_table_unref(process->gaps);
    g_free(process->info.command);
    g_free(process);
}

static void free_subject(gpointer data)
{
    EsSubject *subject = data;
    if (subject->written)
        g_string_free(subject->written, TRUE);
    g_free(subject);
}

static void *new_state(EsSubscription *sub)
{
    const EsTraceConfig *config = (const EsTraceConfig *)sub->config;
    Trace *trace = g_new0(Trace, 1);
    trace->sub = sub;
    trace->timeline = config->timeline;
    trace->host = (EsPairingHost){
        .context = trace,
        .subject = find_subject,
        .name_thread = name_thread,
        .emit = emit,
        .only_slow = config->slower_than_ns != 0,
        .max_open = sub->config->max_entries,
    };
    trace->processes = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_process);
    trace->subjects = g_hash_table_new_full(NULL, NULL, NULL, free_subject);
    return trace;
}

static void free_state(gpointer data)
{
    Trace *trace = data;
    g_hash_table_unref(trace->processes);
    g_hash_table_unref(trace->subjects);
    g_free(trace);
}

static Process *remember(Trace *trace, guint64 id, const char *command, const char *runtime,
                         gint64 likely_offset_ns)
{
    Process *process = g_new0(Process, 1);
    process->info = (EsProcessInfo){id, g_strdup(command), runtime};
    process->gaps = g_hash_table_new(NULL, NULL);
    process->ahead_ns = es_ticks_ahead(es_clock_offset_ns(es_pid_of(id), likely_offset_ns));
    g_hash_table_replace(trace->processes, &process->info.id, process);
    return process;
}

static void added(EsSubscription *sub, const EsProcess *process)
{
    Trace *trace = sub->state;
    if (!g_hash_table_contains(trace->processes, &process->id))
        remember(trace, process->id, process->command,
                 es_constant(process->interpreter.image->runtime), process->clock_offset_ns);
}

static void take_events(EsSubscription *sub, const EsRawEvents *events)
{
    Trace *trace = sub->state;
    Process *process = g_hash_table_lookup(trace->processes, &events->process);
    if (!process)
        process = remember(trace, events->process, "", "", es_own_clock_offset_ns());
    if (trace->timeline && es_timeline_is_full(trace->timeline)) {
        es_recording_lose(sub->part->recording, ES_LOSS_EVENTS, events->count);
        g_hash_table_add(process->gaps, GUINT_TO_POINTER(events->lane));
        return;
    }
    if (!process->pairing) {
        process->pairing = es_pairing_new(&trace->host, events->process);
        if (trace->timeline)
            es_timeline_add_process(trace->timeline, sub->part->recording, &process->info);
    }
    trace->host.clock_offset = es_probes_epoch(sub->source) - process->ahead_ns;
    EsRawEvents taken = *events;
    taken.follows_gap |= g_hash_table_remove(process->gaps, GUINT_TO_POINTER(events->lane));
    es_pairing_take(process->pairing, &taken);
}

static gboolean close_process(gpointer id, gpointer data, gpointer unused)
{
    Process *process = data;
    if (process->pairing)
        es_pairing_close(process->pairing, (guint64)g_get_real_time() * 1000);
    return TRUE;
}

static void ended(EsSubscription *sub, guint64 id)
{
    Trace *trace = sub->state;
    Process *process = g_hash_table_lookup(trace->processes, &id);
    if (process)
        close_process(&id, process, NULL);
    g_hash_table_remove(trace->processes, &id);
}

static void collected(EsSubscription *sub, gboolean last)
{
    Trace *trace = sub->state;
    if (last)
        g_hash_table_foreach_remove(trace->processes, close_process, NULL);
    es_recording_lose(sub->part->recording, ES_LOSS_TABLE_FULL, trace->host.given_up);
    trace->host.given_up = 0;
    if (trace->timeline)
        es_timeline_flush(trace->timeline);
}

static const EsProbeConsumer consumer = {
    .features = EVALSNOOP_FEATURE_CALLS | EVALSNOOP_FEATURE_TRACE | EVALSNOOP_FEATURE_TRACE_TASKS,
    .configure = configure,
    .optional = optional,
    .new_state = new_state,
    .free_state = free_state,
    .added = added,
    .take_events = take_events,
    .ended = ended,
    .collected = collected,
};

const EsNeed es_trace_needs[] = {{&es_probes_source, &consumer}, {NULL}};
