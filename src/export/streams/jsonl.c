/* JSON Lines: one object for each moment. Times count from the first line's `start_unix_ns`, since
 * many readers hold numbers as doubles. docs/trace.md lists the keys. */
#include "export/streams/writer.h"

static void begin(EsTraceLog *timeline)
{
    g_string_append_printf(timeline->stream->text,
                           "{\"event\":\"start\",\"format_version\":%d,"
                           "\"start_unix_ns\":%" G_GUINT64_FORMAT "}\n",
                           ES_FORMAT_VERSION, timeline->origin);
}

static void add_process(EsTraceLog *timeline, const EsProcessInfo *process)
{
    GString *text = timeline->stream->text;
    g_string_append_printf(
        text, "{\"event\":\"process\",\"pid\":%u,\"command\":", es_pid_of(process->id));
    es_put_string(text, process->command);
    es_put_string(es_put(text, ",\"runtime\":"), process->runtime);
    es_put(text, "}\n");
}

static void add_thread(EsTraceLog *timeline, const EsThread *thread)
{
    GString *text = timeline->stream->text;
    g_string_append_printf(
        text, "{\"event\":\"thread\",\"pid\":%u,\"tid\":%u,\"name\":", thread->pid, thread->tid);
    es_put_string(text, thread->name);
    es_put(text, "}\n");
}

static void describe(EsTraceLog *timeline, const EsSubject *subject, GString *text)
{
    es_put_names(text, subject, "");
}

static const char *event_name(const EsMoment *moment)
{
    static const char *const names[] = {
        [ES_MOMENT_CALL] = "call",     [ES_MOMENT_YIELD] = "yield",
        [ES_MOMENT_RESUME] = "resume", [ES_MOMENT_RETURN] = "return",
        [ES_MOMENT_LINE] = "line",     [ES_MOMENT_EXCEPTION] = "exception",
        [ES_MOMENT_GAP] = "gap",
    };
    if (moment->callee == ES_CALLEE_C)
        return moment->kind == ES_MOMENT_CALL ? "c_call" : "c_return";
    return names[moment->kind];
}

static void put_call(const EsMoment *moment, GString *text)
{
    es_put_number(es_put(text, ",\"tid\":"), moment->thread->tid);
    if (moment->call)
        es_put_number(es_put(text, ",\"id\":"), moment->call);
    es_put_number(es_put(text, ",\"depth\":"), moment->depth);
    es_put_subject(text, moment);
    gboolean has_own_line = moment->kind == ES_MOMENT_LINE || moment->kind == ES_MOMENT_EXCEPTION;
    if (moment->callee != ES_CALLEE_C)
        es_put_number(es_put(text, ",\"line\":"),
                      has_own_line ? moment->line : moment->subject->line);
    if (moment->callee == ES_CALLEE_GENERATOR || moment->callee == ES_CALLEE_COROUTINE)
        es_put(es_put_word(es_put(text, ",\"kind\":\""), es_callee_names[moment->callee]), "\"");
    if (moment->kind == ES_MOMENT_RETURN && es_moment_is_timed(moment))
        es_put_number(es_put(text, ",\"duration_ns\":"), es_elapsed(moment->began, moment->time));
    if (moment->raised)
        es_put(text, ",\"raised\":true");
    if (moment->unseen)
        es_put(es_put_word(es_put(text, ",\"unseen\":\""), es_unseen_names[moment->unseen]), "\"");
}

static void add_moment(EsTraceLog *timeline, const EsMoment *moment)
{
    if (moment->unseen && (moment->kind == ES_MOMENT_YIELD || moment->kind == ES_MOMENT_RESUME))
        return;
    GString *text = timeline->stream->text;
    es_put_word(es_put(text, "{\"event\":\""), event_name(moment));
    es_put_number(es_put(text, "\",\"time_ns\":"), es_elapsed(timeline->origin, moment->time));
    es_put_number(es_put(text, ",\"pid\":"), moment->thread->pid);
    if (moment->kind == ES_MOMENT_GAP)
        es_put_number(es_put(text, ",\"events\":"), moment->lost);
    else
        put_call(moment, text);
    es_put(text, "}\n");
}

static void end(EsTraceLog *timeline, const EsRecording *recording)
{
    GString *text = timeline->stream->text;
    es_put_number(es_put(text, "{\"event\":\"end\",\"duration_ns\":"), recording->duration_ns);
    es_put_loss(es_put(text, ",\"lost\":"), recording);
    es_put(text, "}\n");
}

const EsTraceLogFormat es_trace_log_jsonl = {
    .name = "jsonl",
    .suffixes = {".jsonl", ".ndjson"},
    .begin = begin,
    .process = add_process,
    .thread = add_thread,
    .end = end,
    .describe = describe,
    .moment = add_moment,
};
