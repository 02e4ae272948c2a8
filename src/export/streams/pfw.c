/* The files of PerfFlowAspect's Python runtime: Chrome trace events, one to a line, in a list that
 * is never closed. Each process has its own file. Only one is open at a time, which costs little
 * since events come in batches. */
#include "base/error.h"
#include "export/streams/perfflow.h"
#include "export/streams/writer.h"

static gboolean open_pfw(EsTimeline *timeline, const char *output, GError **error)
{
    if (timeline->content.has_details)
        return es_misuse(error, "leave it out, or use --format chrome",
                         "pfw holds only calls of Python functions, and no --events");
    EsPerfflow *perfflow = timeline->state = es_perfflow_new(error);
    timeline->free_state = (GDestroyNotify)es_perfflow_free;
    if (!perfflow)
        return FALSE;
    if (!perfflow->enabled)
        return TRUE;
    timeline->wants_usage = perfflow->with_usage;
    if (timeline->wants_usage && timeline->content.only_slow)
        return es_misuse(error, "leave one of them out",
                         "cpu-mem-usage does not go with --slower-than");
    perfflow->one_file = output != NULL;
    if (!perfflow->one_file)
        return es_perfflow_prepare(perfflow, error);
    timeline->stream = es_stream_open(output, error);
    return timeline->stream != NULL;
}

static void put_header(EsTimeline *timeline)
{
    const EsPerfflow *perfflow = timeline->state;
    es_put_word(timeline->stream->text, perfflow->as_object ? "{\n"
                                                              "  \"displayTimeUnit\": \"us\",\n"
                                                              "  \"otherData\": {\n"
                                                              "\n"
                                                              "  },\n"
                                                              "  \"traceEvents\": [\n"
                                                            : "[\n");
}

static void begin(EsTimeline *timeline)
{
    if (timeline->stream)
        put_header(timeline);
}

/* Points the stream at the file of this process. Returns whether there is a file to write to. */
static gboolean switch_file(EsTimeline *timeline, guint pid)
{
    EsPerfflow *perfflow = timeline->state;
    if (!perfflow->enabled || timeline->error)
        return FALSE;
    if (perfflow->one_file || perfflow->open_pid == pid)
        return TRUE;
    g_autoptr(EsStream) previous = g_steal_pointer(&timeline->stream);
    gboolean is_empty;
    if ((previous && !es_stream_finish(previous, &timeline->error)) ||
        !(timeline->stream = es_perfflow_open(perfflow, pid, &is_empty, &timeline->error)))
        return FALSE;
    perfflow->open_pid = pid;
    if (is_empty)
        put_header(timeline);
    return TRUE;
}

static void describe(EsTimeline *timeline, const EsSubject *subject, GString *text)
{
    es_put_string(es_put(text, "\"name\": "), subject->name);
    es_put_string(es_put(text, ", \"cat\": "), subject->module);
}

static GString *open_event(EsTimeline *timeline, const EsEvent *event, char phase, guint64 time)
{
    GString *text = timeline->stream->text;
    es_put_word(text, ((EsPerfflow *)timeline->state)->as_object ? "    {" : "{");
    if (event->subject)
        es_put_subject(text, event);
    else
        es_put(text, "\"name\": \"events lost\", \"cat\": \"evalsnoop\"");
    es_put_number(es_put(text, ", \"pid\": "), event->thread->pid);
    es_put_number(es_put(text, ", \"tid\": "), event->thread->tid);
    es_put_fixed(es_put(text, ", \"ts\": "), time, 3, 0);
    g_string_append_c(es_put(text, ", \"ph\": \""), phase);
    return es_put(text, "\"");
}

static void put_counters(EsTimeline *timeline, const EsEvent *event, guint64 time,
                         guint64 cpu_thousandths, guint64 bytes)
{
    GString *text = open_event(timeline, event, 'C', time);
    es_put_fixed(es_put(text, ", \"args\": {\"cpu_usage\": "), cpu_thousandths, 3, 0);
    es_put_fixed(es_put(text, ", \"memory_usage\": "), bytes, 3, 0);
    es_put(text, "}},\n");
}

static void put_usage(EsTimeline *timeline, const EsEvent *event)
{
    double share = (double)event->user_cpu_ns / MAX(es_elapsed(event->began, event->time), 1);
    put_counters(timeline, event, event->began, (guint64)MIN(share * 100 * 1000, 1e15),
                 event->resident_bytes);
    put_counters(timeline, event, event->time, 0, 0);
}

static void put_async(EsTimeline *timeline, const EsEvent *event)
{
    GString *text =
        open_event(timeline, event, event->kind == ES_EVENT_CALL ? 'b' : 'e', event->time);
    es_put_number(es_put(text, ", \"id\": "), event->call);
    g_string_append_printf(text, ", \"scope\": \"%s\"},\n", es_callee_names[event->callee]);
}

static void put_slice_edge(EsTimeline *timeline, const EsEvent *event)
{
    gboolean begins = event->kind == ES_EVENT_CALL || event->kind == ES_EVENT_RESUME;
    /* A slice whose start was not seen is written whole when it ends. A late "B" event would come
     * after those of its callees. */
    gboolean whole = ((EsPerfflow *)timeline->state)->compact || event->slice_unseen;
    if (!whole) {
        es_put(open_event(timeline, event, begins ? 'B' : 'E', event->time), "},\n");
    } else if (!begins) {
        GString *text = open_event(timeline, event, 'X', event->slice_began);
        es_put_fixed(es_put(text, ", \"dur\": "), es_elapsed(event->slice_began, event->time), 3,
                     0);
        es_put(text, "},\n");
    }
}

static void add_event(EsTimeline *timeline, const EsEvent *event)
{
    if (!switch_file(timeline, event->thread->pid))
        return;
    if (event->kind == ES_EVENT_GAP)
        g_string_append_printf(open_event(timeline, event, 'i', event->time),
                               ", \"args\": {\"events\": %" G_GUINT64_FORMAT "}},\n", event->lost);
    if (event->resident_bytes)
        put_usage(timeline, event);
    if (!es_event_is_async(event) && event->slice_began)
        put_slice_edge(timeline, event);
    else if (es_event_is_async(event) &&
             (event->kind == ES_EVENT_CALL || event->kind == ES_EVENT_RETURN))
        put_async(timeline, event);
}

/* Loss at the very end is followed by no event, so no GAP shows it. The totals go last. */
static void end(EsTimeline *timeline, const EsRecording *recording)
{
    if (!timeline->stream || !g_tree_nnodes(recording->lost))
        return;
    GString *text = timeline->stream->text;
    es_put(text, "{\"name\": \"lost\", \"cat\": \"evalsnoop\", \"pid\": 0, \"tid\": 0, \"ts\": ");
    es_put_fixed(text, recording->start_unix_ns + recording->duration_ns, 3, 0);
    es_put_loss(es_put(text, ", \"ph\": \"i\", \"args\": "), recording);
    es_put(text, "},\n");
}

const EsTimelineFormat es_pfw_timeline = {
    .name = "pfw",
    .suffixes = {".pfw"},
    .open = open_pfw,
    .begin = begin,
    .end = end,
    .describe = describe,
    .event = add_event,
};
