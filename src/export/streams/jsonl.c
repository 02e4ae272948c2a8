/* JSON Lines: one object for each event. Times count from the first line's `start_unix_ns`, since
 * many readers hold numbers as doubles. docs/trace.md lists the keys. */
#include "export/streams/writer.h"

static void begin(EsTimeline *timeline)
{
    g_string_append_printf(timeline->stream->text,
                           "{\"event\":\"start\",\"format_version\":%d,"
                           "\"start_unix_ns\":%" G_GUINT64_FORMAT "}\n",
                           ES_FORMAT_VERSION, timeline->origin);
}

static void add_process(EsTimeline *timeline, const EsProcessInfo *process)
{
    GString *text = timeline->stream->text;
    g_string_append_printf(
        text, "{\"event\":\"process\",\"pid\":%u,\"command\":", es_pid_of(process->id));
    es_put_string(text, process->command);
    es_put_string(es_put(text, ",\"runtime\":"), process->runtime);
    es_put(text, "}\n");
}

static void add_thread(EsTimeline *timeline, const EsThread *thread)
{
    GString *text = timeline->stream->text;
    g_string_append_printf(
        text, "{\"event\":\"thread\",\"pid\":%u,\"tid\":%u,\"name\":", thread->pid, thread->tid);
    es_put_string(text, thread->name);
    es_put(text, "}\n");
}

static void describe(EsTimeline *timeline, const EsSubject *subject, GString *text)
{
    es_put_names(text, subject, "");
}

static const char *event_name(const EsEvent *event)
{
    static const char *const names[] = {
        [ES_EVENT_CALL] = "call",     [ES_EVENT_YIELD] = "yield",
        [ES_EVENT_RESUME] = "resume", [ES_EVENT_RETURN] = "return",
        [ES_EVENT_LINE] = "line",     [ES_EVENT_EXCEPTION] = "exception",
        [ES_EVENT_GAP] = "gap",
    };
    if (event->callee == ES_CALLEE_C)
        return event->kind == ES_EVENT_CALL ? "c_call" : "c_return";
    return names[event->kind];
}

static void put_call(const EsEvent *event, GString *text)
{
    es_put_number(es_put(text, ",\"tid\":"), event->thread->tid);
    if (event->call)
        es_put_number(es_put(text, ",\"id\":"), event->call);
    es_put_number(es_put(text, ",\"depth\":"), event->depth);
    es_put_subject(text, event);
    gboolean has_own_line = event->kind == ES_EVENT_LINE || event->kind == ES_EVENT_EXCEPTION;
    if (event->callee != ES_CALLEE_C)
        es_put_number(es_put(text, ",\"line\":"),
                      has_own_line ? event->line : event->subject->line);
    if (event->callee == ES_CALLEE_GENERATOR || event->callee == ES_CALLEE_COROUTINE)
        es_put(es_put_word(es_put(text, ",\"kind\":\""), es_callee_names[event->callee]), "\"");
    if (event->kind == ES_EVENT_RETURN && es_event_is_timed(event))
        es_put_number(es_put(text, ",\"duration_ns\":"), es_elapsed(event->began, event->time));
    if (event->task.id)
        es_put_number(es_put(text, ",\"task_id\":"), event->task.id);
    if (event->task.name)
        es_put_string(es_put(text, ",\"task\":"), event->task.name);
    if (event->label)
        es_put_string(es_put(text, ",\"label\":"), event->label);
    if (event->raised)
        es_put(text, ",\"raised\":true");
    if (event->unseen)
        es_put(es_put_word(es_put(text, ",\"unseen\":\""), es_unseen_names[event->unseen]), "\"");
}

static void add_event(EsTimeline *timeline, const EsEvent *event)
{
    if (event->unseen && (event->kind == ES_EVENT_YIELD || event->kind == ES_EVENT_RESUME))
        return;
    GString *text = timeline->stream->text;
    es_put_word(es_put(text, "{\"event\":\""), event_name(event));
    es_put_number(es_put(text, "\",\"time_ns\":"), es_elapsed(timeline->origin, event->time));
    es_put_number(es_put(text, ",\"pid\":"), event->thread->pid);
    if (event->kind == ES_EVENT_GAP)
        es_put_number(es_put(text, ",\"events\":"), event->lost);
    else
        put_call(event, text);
    es_put(text, "}\n");
}

static void end(EsTimeline *timeline, const EsRecording *recording)
{
    GString *text = timeline->stream->text;
    es_put_number(es_put(text, "{\"event\":\"end\",\"duration_ns\":"), recording->duration_ns);
    es_put_loss(es_put(text, ",\"lost\":"), recording);
    es_put(text, "}\n");
}

const EsTimelineFormat es_jsonl_timeline = {
    .name = "jsonl",
    .suffixes = {".jsonl", ".ndjson"},
    .begin = begin,
    .process = add_process,
    .thread = add_thread,
    .end = end,
    .describe = describe,
    .event = add_event,
};
