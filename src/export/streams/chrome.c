/* Chrome's trace event JSON. A slice is one complete event, written when it ends: half the size of
 * a begin and an end, and a viewer cannot pair it wrongly. Times count from the start, because
 * viewers hold them as doubles. */
#include "export/notes.h"
#include "export/streams/writer.h"

enum {
    /* A task's track is a made-up thread, whose id is above any that Linux gives. */
    FIRST_TASK_TID = 1 << ES_PID_BITS,
    REMEMBERED_TASKS = 1 << 14, /* a task that is not remembered is merely named again */
};

static void begin(EsTimeline *timeline)
{
    timeline->state = g_new0(guint64, REMEMBERED_TASKS);
    timeline->free_state = g_free;
    es_put(timeline->stream->text, "{\"traceEvents\":[\n");
}

static void put_name(GString *text, const char *of, guint pid, guint tid, const char *name)
{
    if (!*name)
        return;
    g_string_append_printf(text,
                           "{\"ph\":\"M\",\"name\":\"%s_name\",\"pid\":%u,\"tid\":%u,"
                           "\"args\":{\"name\":",
                           of, pid, tid);
    es_put_string(text, name);
    es_put(text, "}},\n");
}

static void add_process(EsTimeline *timeline, const EsProcessInfo *process)
{
    guint pid = es_pid_of(process->id);
    put_name(timeline->stream->text, "process", pid, pid, process->command);
}

static void add_thread(EsTimeline *timeline, const EsThread *thread)
{
    put_name(timeline->stream->text, "thread", thread->pid, thread->tid, thread->name);
}

static guint track_of(const EsEvent *event)
{
    return event->task.id ? FIRST_TASK_TID + event->task.id : event->thread->tid;
}

static void name_task(EsTimeline *timeline, const EsEvent *event)
{
    guint64 key = (guint64)event->thread->pid << 32 | event->task.id;
    guint64 *named = (guint64 *)timeline->state + event->task.id / 2 % REMEMBERED_TASKS;
    if (*named != key)
        put_name(timeline->stream->text, "thread", event->thread->pid, track_of(event),
                 event->task.name);
    *named = key;
}

/* Leaves the "args" object open, so that each event can add members to it. */
static void describe(EsTimeline *timeline, const EsSubject *subject, GString *text)
{
    es_put_names(text, subject, "\"args\":{");
    if (*subject->file)
        es_put_number(es_put(text, ",\"line\":"), subject->line);
}

static GString *open_event(EsTimeline *timeline, const EsEvent *event, char phase,
                           const char *category, guint64 time)
{
    GString *text = timeline->stream->text;
    g_string_append_c(es_put(text, "{\"ph\":\""), phase);
    es_put_word(es_put(text, "\",\"cat\":\""), category);
    es_put_number(es_put(text, "\",\"pid\":"), event->thread->pid);
    es_put_number(es_put(text, ",\"tid\":"), track_of(event));
    es_put_fixed(es_put(text, ",\"ts\":"), es_elapsed(timeline->origin, time), 3, 0);
    return text;
}

/* The id stays out of "args", by which speedscope tells functions apart. */
static void close_call_event(const EsEvent *event, GString *text)
{
    es_put_number(es_put(text, ",\"id\":"), event->call);
    es_put_subject(text, event);
    if (event->label)
        es_put_string(es_put(text, ",\"label\":"), event->label);
    if (event->raised)
        es_put(text, ",\"raised\":true");
    if (event->entry)
        g_string_append_printf(text, ",\"entry\":\"%s\"", es_unseen_names[event->entry]);
    if (event->unseen && event->kind != ES_EVENT_CALL)
        g_string_append_printf(text, ",\"exit\":\"%s\"", es_unseen_names[event->unseen]);
    es_put(text, "}},\n");
}

static void put_slice(EsTimeline *timeline, const EsEvent *event)
{
    guint64 began = MAX(event->slice_began, timeline->origin);
    GString *text = open_event(timeline, event, 'X', es_callee_names[event->callee], began);
    es_put_fixed(es_put(text, ",\"dur\":"), es_elapsed(began, event->time), 3, 0);
    close_call_event(event, text);
}

static void put_async(EsTimeline *timeline, const EsEvent *event, char phase)
{
    GString *text = open_event(timeline, event, phase, es_callee_names[event->callee], event->time);
    close_call_event(event, text);
}

static void put_line(EsTimeline *timeline, const EsEvent *event)
{
    GString *text = open_event(timeline, event, 'i', "line", event->time);
    es_put_number(es_put(text, ",\"name\":\"line "), event->line);
    es_put_number(es_put(text, "\",\"args\":{\"call\":"), event->call);
    es_put(text, "}},\n");
}

static void put_exception(EsTimeline *timeline, const EsEvent *event)
{
    GString *text = open_event(timeline, event, 'i', "exception", event->time);
    es_put_subject(text, event);
    es_put_number(es_put(text, ",\"line\":"), event->line);
    es_put(text, "}},\n");
}

static void put_gap(EsTimeline *timeline, const EsEvent *event)
{
    g_string_append_printf(open_event(timeline, event, 'i', "lost", event->time),
                           ",\"s\":\"p\",\"name\":\"events lost\","
                           "\"args\":{\"events\":%" G_GUINT64_FORMAT "}},\n",
                           event->lost);
}

static void add_event(EsTimeline *timeline, const EsEvent *event)
{
    if (event->task.name)
        name_task(timeline, event);
    switch (event->kind) {
    case ES_EVENT_CALL:
        if (es_event_is_async(event))
            put_async(timeline, event, 'b');
        break;
    case ES_EVENT_YIELD:
    case ES_EVENT_RETURN:
        if (event->slice_began)
            put_slice(timeline, event);
        if (event->kind == ES_EVENT_RETURN && es_event_is_async(event))
            put_async(timeline, event, 'e');
        break;
    case ES_EVENT_LINE:
        put_line(timeline, event);
        break;
    case ES_EVENT_EXCEPTION:
        put_exception(timeline, event);
        break;
    case ES_EVENT_GAP:
        put_gap(timeline, event);
        break;
    case ES_EVENT_RESUME:
        break;
    }
}

/* Viewers do not show "otherData", so each loss is also a mark across all tracks. */
static void end(EsTimeline *timeline, const EsRecording *recording)
{
    GString *text = timeline->stream->text;
    guint64 now = es_elapsed(timeline->origin, recording->start_unix_ns + recording->duration_ns);
    g_auto(GStrv) losses = es_note_losses(recording);
    for (char **loss = losses; *loss; loss++) {
        es_put(text, "{\"ph\":\"i\",\"cat\":\"lost\",\"s\":\"g\",\"pid\":0,\"tid\":0,\"ts\":");
        es_put_fixed(text, now, 3, 0);
        es_put_string(es_put(text, ",\"name\":"), *loss);
        es_put(text, "},\n");
    }
    /* Every event so far ends in a comma, which JSON forbids after the last. */
    es_put(text, "{\"ph\":\"M\",\"name\":\"evalsnoop\",\"pid\":0,\"tid\":0,\"args\":{}}\n"
                 "],\"displayTimeUnit\":\"ns\",\"otherData\":{\"start_unix_ns\":");
    es_put_number(text, timeline->origin);
    es_put_loss(es_put(text, ",\"lost\":"), recording);
    es_put(text, "}}\n");
}

const EsTimelineFormat es_chrome_timeline = {
    .name = "chrome",
    .suffixes = {".trace.json", ".chrome.json"},
    .begin = begin,
    .process = add_process,
    .thread = add_thread,
    .end = end,
    .describe = describe,
    .event = add_event,
};
