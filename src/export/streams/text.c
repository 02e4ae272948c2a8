/* One line for each moment, indented by the depth of its call. */
#include "base/text.h"
#include "export/notes.h"
#include "export/streams/writer.h"

enum {
    SECONDS_WIDTH = 11,
    TID_WIDTH = 8,
    DEEPEST_INDENT = 40,
};

static void begin(EsTraceLog *timeline)
{
    g_string_append_printf(timeline->stream->text, "%*s%*s  EVENT\n", SECONDS_WIDTH, "SECONDS",
                           TID_WIDTH, "TID");
}

static void add_process(EsTraceLog *timeline, const EsProcessInfo *process)
{
    g_autofree char *runtime = es_text_printable(process->runtime);
    g_autofree char *command = es_text_printable(process->command);
    g_string_append_printf(timeline->stream->text, "# PID %u (%s): %s\n", es_pid_of(process->id),
                           runtime, command);
}

static void add_thread(EsTraceLog *timeline, const EsThread *thread)
{
    g_autofree char *name = es_text_printable(thread->name);
    g_string_append_printf(timeline->stream->text, "# TID %u of PID %u: %s\n", thread->tid,
                           thread->pid, name);
}

static void describe(EsTraceLog *timeline, const EsSubject *subject, GString *text)
{
    g_autofree char *label =
        *subject->file
            ? g_strdup_printf("%s (%s:%u)", subject->name,
                              es_short_path(timeline->paths, subject->file), subject->line)
            : g_strconcat(subject->module, *subject->module ? "." : "", subject->name, NULL);
    g_autofree char *shown = es_text_printable(label);
    es_put_word(text, shown);
}

static void put_margin(const EsTraceLog *timeline, const EsMoment *moment, GString *text)
{
    static const char blanks[] = "                                          "
                                 "                                          ";
    G_STATIC_ASSERT(sizeof blanks > 2 + 2 * DEEPEST_INDENT);
    es_put_fixed(text, es_elapsed(timeline->origin, moment->time) / 1000, 6, SECONDS_WIDTH);
    es_put_fixed(text, moment->thread->tid, 0, TID_WIDTH);
    es_put_bytes(text, blanks, 2 + 2 * MIN(moment->depth, DEEPEST_INDENT));
    if (moment->depth > DEEPEST_INDENT)
        g_string_append_printf(text, "[%u] ", moment->depth);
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

static void put_ending(const EsMoment *moment, GString *text)
{
    if (es_moment_is_timed(moment))
        put_duration(text, es_elapsed(moment->began, moment->time));
    if (moment->raised)
        es_put(text, " [raised]");
    if (moment->entry)
        es_put_word(text,
                    moment->entry == ES_UNSEEN_LOST ? " [entry lost]" : " [began before tracing]");
    if (moment->unseen)
        es_put_word(text, moment->unseen == ES_UNSEEN_LOST ? " [exit lost]" : " [still open]");
}

static void add_moment(EsTraceLog *timeline, const EsMoment *moment)
{
    static const char *const marks[] = {
        [ES_MOMENT_CALL] = "-> ",   [ES_MOMENT_YIELD] = "<~ ",  [ES_MOMENT_RESUME] = "~> ",
        [ES_MOMENT_RETURN] = "<- ", [ES_MOMENT_LINE] = "line ", [ES_MOMENT_EXCEPTION] = "!! ",
    };
    GString *text = timeline->stream->text;
    if (moment->kind == ES_MOMENT_GAP) {
        g_autofree char *events = es_text_counted(moment->lost, "event{s}");
        g_string_append_printf(text, "# PID %u: %s lost here\n", moment->thread->pid, events);
        return;
    }
    /* These would be out of order, and the line of the RETURN says all that is known. */
    if (moment->kind != ES_MOMENT_RETURN && (moment->unseen || moment->only_slow))
        return;
    put_margin(timeline, moment, text);
    es_put_word(text, marks[moment->kind]);
    if (moment->kind != ES_MOMENT_LINE)
        es_put_subject(text, moment);
    if (moment->kind == ES_MOMENT_EXCEPTION)
        es_put(text, " at line ");
    if (moment->kind == ES_MOMENT_LINE || moment->kind == ES_MOMENT_EXCEPTION) {
        es_put_number(text, moment->line);
    } else {
        es_put(text, " #");
        es_put_number(text, moment->call);
    }
    if (moment->kind == ES_MOMENT_RETURN)
        put_ending(moment, text);
    es_put(text, "\n");
}

static void end(EsTraceLog *timeline, const EsRecording *recording)
{
    g_auto(GStrv) losses = es_note_losses(recording);
    for (char **loss = losses; *loss; loss++)
        g_string_append_printf(timeline->stream->text, "%s\n", *loss);
}

const EsTraceLogFormat es_trace_log_text = {
    .name = "text",
    .suffixes = {".txt"},
    .begin = begin,
    .process = add_process,
    .thread = add_thread,
    .end = end,
    .describe = describe,
    .moment = add_moment,
};
