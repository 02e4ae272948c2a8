/* Chrome's trace event JSON. A slice is one complete event, written when it ends: half the size of
 * a begin and an end, and a viewer cannot pair it wrongly. Times count from the start, because
 * viewers hold them as doubles. */
#include "export/notes.h"
#include "export/streams/writer.h"

static void begin(EsTraceLog *timeline)
{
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

static void add_process(EsTraceLog *timeline, const EsProcessInfo *process)
{
    guint pid = es_pid_of(process->id);
    put_name(timeline->stream->text, "process", pid, pid, process->command);
}

static void add_thread(EsTraceLog *timeline, const EsThread *thread)
{
    put_name(timeline->stream->text, "thread", thread->pid, thread->tid, thread->name);
}

/* Leaves "args" open. */
static void describe(EsTraceLog *timeline, const EsSubject *subject, GString *text)
{
    es_put_names(text, subject, "\"args\":{");
    if (*subject->file)
        es_put_number(es_put(text, ",\"line\":"), subject->line);
}

static GString *open_event(EsTraceLog *timeline, const EsMoment *moment, char phase,
                           const char *category, guint64 time)
{
    GString *text = timeline->stream->text;
    g_string_append_c(es_put(text, "{\"ph\":\""), phase);
    es_put_word(es_put(text, "\",\"cat\":\""), category);
    es_put_number(es_put(text, "\",\"pid\":"), moment->thread->pid);
    es_put_number(es_put(text, ",\"tid\":"), moment->thread->tid);
    es_put_fixed(es_put(text, ",\"ts\":"), es_elapsed(timeline->origin, time), 3, 0);
    return text;
}

/* The id stays out of "args", by which speedscope tells functions apart. */
static void close_call_event(const EsMoment *moment, GString *text)
{
    es_put_number(es_put(text, ",\"id\":"), moment->call);
    es_put_subject(text, moment);
    if (moment->raised)
        es_put(text, ",\"raised\":true");
    if (moment->entry)
        g_string_append_printf(text, ",\"entry\":\"%s\"", es_unseen_names[moment->entry]);
    if (moment->unseen && moment->kind != ES_MOMENT_CALL)
        g_string_append_printf(text, ",\"exit\":\"%s\"", es_unseen_names[moment->unseen]);
    es_put(text, "}},\n");
}

static void put_slice(EsTraceLog *timeline, const EsMoment *moment)
{
    guint64 began = MAX(moment->slice_began, timeline->origin);
    GString *text = open_event(timeline, moment, 'X', es_callee_names[moment->callee], began);
    es_put_fixed(es_put(text, ",\"dur\":"), es_elapsed(began, moment->time), 3, 0);
    close_call_event(moment, text);
}

static void put_async(EsTraceLog *timeline, const EsMoment *moment, char phase)
{
    GString *text =
        open_event(timeline, moment, phase, es_callee_names[moment->callee], moment->time);
    close_call_event(moment, text);
}

static void put_line(EsTraceLog *timeline, const EsMoment *moment)
{
    GString *text = open_event(timeline, moment, 'i', "line", moment->time);
    es_put_number(es_put(text, ",\"name\":\"line "), moment->line);
    es_put_number(es_put(text, "\",\"args\":{\"call\":"), moment->call);
    es_put(text, "}},\n");
}

static void put_exception(EsTraceLog *timeline, const EsMoment *moment)
{
    GString *text = open_event(timeline, moment, 'i', "exception", moment->time);
    es_put_subject(text, moment);
    es_put_number(es_put(text, ",\"line\":"), moment->line);
    es_put(text, "}},\n");
}

static void put_gap(EsTraceLog *timeline, const EsMoment *moment)
{
    g_string_append_printf(open_event(timeline, moment, 'i', "lost", moment->time),
                           ",\"s\":\"p\",\"name\":\"events lost\","
                           "\"args\":{\"events\":%" G_GUINT64_FORMAT "}},\n",
                           moment->lost);
}

static void add_moment(EsTraceLog *timeline, const EsMoment *moment)
{
    switch (moment->kind) {
    case ES_MOMENT_CALL:
        if (es_moment_is_async(moment))
            put_async(timeline, moment, 'b');
        break;
    case ES_MOMENT_YIELD:
    case ES_MOMENT_RETURN:
        if (moment->slice_began)
            put_slice(timeline, moment);
        if (moment->kind == ES_MOMENT_RETURN && es_moment_is_async(moment))
            put_async(timeline, moment, 'e');
        break;
    case ES_MOMENT_LINE:
        put_line(timeline, moment);
        break;
    case ES_MOMENT_EXCEPTION:
        put_exception(timeline, moment);
        break;
    case ES_MOMENT_GAP:
        put_gap(timeline, moment);
        break;
    case ES_MOMENT_RESUME:
        break;
    }
}

/* Viewers do not show "otherData", so each loss is also a mark across all tracks. */
static void end(EsTraceLog *timeline, const EsRecording *recording)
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

const EsTraceLogFormat es_trace_log_chrome = {
    .name = "chrome",
    .suffixes = {".trace.json", ".chrome.json"},
    .begin = begin,
    .process = add_process,
    .thread = add_thread,
    .end = end,
    .describe = describe,
    .moment = add_moment,
};
