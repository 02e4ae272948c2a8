/* One line for each event, indented by the depth of its call. */
#include "base/text.h"
#include "export/notes.h"
#include "export/streams/writer.h"

enum {
    SECONDS_WIDTH = 11,
    TID_WIDTH = 8,
    DEEPEST_INDENT = 40,
};

static void begin(EsTimeline *timeline)
{
    g_string_append_printf(timeline->stream->text, "%*s%*s  EVENT\n", SECONDS_WIDTH, "SECONDS",
                           TID_WIDTH, "TID");
}

static void add_process(EsTimeline *timeline, const EsProcessInfo *process)
{
    g_autofree char *runtime = es_text_printable(process->runtime);
    g_autofree char *command = es_text_printable(process->command);
    g_string_append_printf(timeline->stream->text, "# PID %u (%s): %s\n", es_pid_of(process->id),
                           runtime, command);
}

static void add_thread(EsTimeline *timeline, const EsThread *thread)
{
    g_autofree char *name = es_text_printable(thread->name);
    g_string_append_printf(timeline->stream->text, "# TID %u of PID %u: %s\n", thread->tid,
                           thread->pid, name);
}

static void describe(EsTimeline *timeline, const EsSubject *subject, GString *text)
{
    g_autofree char *label =
        *subject->file
            ? g_strdup_printf("%s (%s:%u)", subject->name,
                              es_short_path(timeline->paths, subject->file), subject->line)
            : g_strconcat(subject->module, *subject->module ? "." : "", subject->name, NULL);
    g_autofree char *shown = es_text_printable(label);
    es_put_word(text, shown);
}

static void put_margin(const EsTimeline *timeline, const EsEvent *event, GString *text)
{
    static const char blanks[] = "                                          "
                                 "                                          ";
    G_STATIC_ASSERT(sizeof blanks > 2 + 2 * DEEPEST_INDENT);
    es_put_fixed(text, es_elapsed(timeline->origin, event->time) / 1000, 6, SECONDS_WIDTH);
    es_put_fixed(text, event->thread->tid, 0, TID_WIDTH);
    es_put_bytes(text, blanks, 2 + 2 * MIN(event->depth, DEEPEST_INDENT));
    if (event->depth > DEEPEST_INDENT)
        g_string_append_printf(text, "[%u] ", event->depth);
}

static void put_duration(GString *text, guint64 ns)
{
    static const char *const units[] = {" us", " ms", " s"};
    guint unit = 0;
    for (; ns >= 1000000 && unit + 1 < G_N_ELEMENTS(units); unit++)
        ns /= 1000;
    es_put_fixed(es_put(text, " "), ns, 3, 0);
    es_put_word(text, units[unit]);
}

static void put_ending(const EsEvent *event, GString *text)
{
    if (es_event_is_timed(event))
        put_duration(text, es_elapsed(event->began, event->time));
    if (event->raised)
        es_put(text, " [raised]");
    if (event->entry)
        es_put_word(text,
                    event->entry == ES_UNSEEN_LOST ? " [entry lost]" : " [began before tracing]");
    if (event->unseen)
        es_put_word(text, event->unseen == ES_UNSEEN_LOST ? " [exit lost]" : " [still open]");
}

static void put_remark(GString *text, const char *opening, const char *words)
{
    g_autofree char *shown = es_text_printable(words);
    es_put(es_put_word(es_put_word(text, opening), shown), "]");
}

static void add_event(EsTimeline *timeline, const EsEvent *event)
{
    static const char *const marks[] = {
        [ES_EVENT_CALL] = "-> ",   [ES_EVENT_YIELD] = "<~ ",  [ES_EVENT_RESUME] = "~> ",
        [ES_EVENT_RETURN] = "<- ", [ES_EVENT_LINE] = "line ", [ES_EVENT_EXCEPTION] = "!! ",
    };
    GString *text = timeline->stream->text;
    if (event->kind == ES_EVENT_GAP) {
        g_autofree char *events = es_text_counted(event->lost, "event{s}");
        g_string_append_printf(text, "# PID %u: %s lost here\n", event->thread->pid, events);
        return;
    }
    /* Events that were made up, or held back by --slower-than, would be out of order. The line of
     * their RETURN says all that is known. */
    if (event->kind != ES_EVENT_RETURN && (event->unseen || event->only_slow))
        return;
    put_margin(timeline, event, text);
    es_put_word(text, marks[event->kind]);
    if (event->kind != ES_EVENT_LINE)
        es_put_subject(text, event);
    if (event->kind == ES_EVENT_EXCEPTION)
        es_put(text, " at line ");
    if (event->kind == ES_EVENT_LINE || event->kind == ES_EVENT_EXCEPTION) {
        es_put_number(text, event->line);
    } else {
        es_put(text, " #");
        es_put_number(text, event->call);
    }
    if (event->kind == ES_EVENT_RETURN)
        put_ending(event, text);
    if (event->task.name &&
        (event->kind == ES_EVENT_CALL || event->kind == ES_EVENT_RESUME || event->only_slow))
        put_remark(text, " [in ", event->task.name);
    if (event->label && event->kind == ES_EVENT_RETURN)
        put_remark(text, " [label ", event->label);
    es_put(text, "\n");
}

static void end(EsTimeline *timeline, const EsRecording *recording)
{
    g_auto(GStrv) losses = es_note_losses(recording);
    for (char **loss = losses; *loss; loss++)
        g_string_append_printf(timeline->stream->text, "%s\n", *loss);
}

const EsTimelineFormat es_text_timeline = {
    .name = "text",
    .suffixes = {".txt"},
    .begin = begin,
    .process = add_process,
    .thread = add_thread,
    .end = end,
    .describe = describe,
    .event = add_event,
};
