/* The inner collector is opened for each window and closed after it, so between windows nothing is
 * attached and the target runs as if untraced. The gaps are of random length, so that the windows
 * cannot fall into step with periodic work.
 *
 * Each window stands for itself and for the gap before it. Both are measured, not assumed: a slow
 * attach or a late timer then makes no bias. The first window has no gap, so a program's start-up
 * is not multiplied. What is untraced when the run ends is estimated from the last two windows.
 *
 * A child that waited for a window would do in it the work that belongs to the gap. So after the
 * first window none waits, and each window attaches beforehand to the binaries that have been seen.
 */
#include "sources/duty.h"

#include <string.h>

#include "base/error.h"
#include "base/units.h"
#include "recording/merge.h"
#include "session/launch.h"
#include "sources/probes/armed.h"

#define SHORTEST_WINDOW_NS (50 * ES_MILLISECOND)
#define LONGEST_PERIOD_NS (ES_SECOND * 24 * 3600)

const EsOption es_duty_options[] = {
    {"duty", 0, ES_OPTION_TEXT, "ON/PERIOD",
     "trace only ON of each PERIOD, as in 1s/10s, and estimate the rest"},
    {NULL},
};

typedef struct {
    EsTracer *outer;
    EsTracer inner; /* open while it has a recording */
    EsDuty duty;
    GHashTable *processes; /* EsProcess -> whether a window has seen it */
    GHashTable *images;    /* of all the processes so far */
    guint timer;
    guint64 mark_ns;  /* all time before this is either traced or owed */
    guint64 end_ns;   /* when the open window should end */
    guint64 owed_ns;  /* untraced time that nothing stands for yet */
    guint64 noted_ns; /* untraced time, less than a millisecond, that is not in the loss yet */
    EsRecording *recent[2]; /* the last two windows, unscaled, the later one first */
    gboolean has_begun, has_warned;
} Cycle;

gboolean es_duty_parse(const EsOptions *options, EsDuty *duty, GError **error)
{
    const char *text = es_options_text(options, "duty");
    *duty = (EsDuty){0};
    if (!text || strcmp(text, "off") == 0)
        return TRUE;
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    if (!parts[1] || !es_parse_duration(parts[0], &duty->on_ns) ||
        !es_parse_duration(parts[1], &duty->period_ns))
        return es_misuse(error, "write two times such as 1s/10s, or off", "--duty cannot be '%s'",
                         text);
    if (duty->on_ns < SHORTEST_WINDOW_NS || duty->on_ns >= duty->period_ns ||
        duty->period_ns > LONGEST_PERIOD_NS)
        return es_misuse(error, "ON must be at least 50ms and below PERIOD, which is at most 24h",
                         "--duty cannot be '%s'", text);
    return TRUE;
}

static void add_rows(EsRecording *into, const EsRecording *from, double scale, const Cycle *cycle)
{
    guint64 entries = es_options_number(cycle->outer->options, "max-entries");
    for (guint i = 0; i < from->tables->len; i++)
        es_recording_add_rows(into, from->tables->pdata[i], scale,
                              entries ? entries * ES_DETAILS_PER_ENTRY : G_MAXUINT);
}

static void pass_untraced_time(Cycle *cycle)
{
    guint64 now = es_now_ns();
    cycle->owed_ns += now - cycle->mark_ns;
    cycle->noted_ns += now - cycle->mark_ns;
    cycle->mark_ns = now;
    es_recording_lose(cycle->outer->recording, ES_LOSS_DUTY_OFF, cycle->noted_ns / ES_MILLISECOND);
    cycle->noted_ns %= ES_MILLISECOND;
}

/* The part of the window since the mark pays its share of what is owed. */
static void collect_window(Cycle *cycle, gboolean last)
{
    guint64 now = es_now_ns(), traced = MAX(now - cycle->mark_ns, 1);
    guint64 paid = cycle->owed_ns;
    if (now < cycle->end_ns)
        paid = (guint64)((double)paid * (double)traced / (double)(cycle->end_ns - cycle->mark_ns));
    cycle->owed_ns -= MIN(paid, cycle->owed_ns);
    cycle->mark_ns = now;

    cycle->inner.collector->collect(&cycle->inner, last);
    g_autoptr(EsRecording) part = cycle->inner.recording;
    cycle->inner.recording = es_recording_new_like(part);
    add_rows(cycle->outer->recording, part, 1 + (double)paid / (double)traced, cycle);
    /* What began before a later window is the gap's, which is estimated. */
    if (cycle->recent[1])
        es_recording_clear_loss(part, ES_LOSS_LATE_ATTACH);
    es_recording_add_loss(cycle->outer->recording, part);
    add_rows(cycle->recent[0], part, 1, cycle);
    cycle->recent[0]->duration_ns += traced;
}

static void close_window(Cycle *cycle)
{
    if (cycle->inner.recording)
        cycle->inner.collector->close(&cycle->inner);
    g_clear_pointer(&cycle->inner.recording, es_recording_free);
}

static gboolean on_timer(gpointer context);

static void set_timer(Cycle *cycle, guint64 ns)
{
    g_clear_handle_id(&cycle->timer, g_source_remove);
    cycle->timer = g_timeout_add((ns + ES_MILLISECOND - 1) / ES_MILLISECOND, on_timer, cycle);
}

static void time_window(Cycle *cycle)
{
    cycle->mark_ns = es_now_ns();
    cycle->end_ns = cycle->mark_ns + cycle->duty.on_ns;
    set_timer(cycle, cycle->duty.on_ns);
}

static void warn_once(Cycle *cycle, const GError *error)
{
    if (!cycle->has_warned)
        es_say_error("warning: ", error);
    cycle->has_warned = TRUE;
}

static gboolean open_window(Cycle *cycle, GError **error)
{
    EsTracer *inner = &cycle->inner;
    inner->recording = es_recording_new_like(cycle->outer->recording);
    if (!inner->collector->open(inner, error)) {
        close_window(cycle);
        return FALSE;
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, cycle->images);
    for (gpointer image; g_hash_table_iter_next(&each, &image, NULL);) {
        if (es_image_is_retired(image))
            g_hash_table_iter_remove(&each);
        else if (inner->collector->expect)
            inner->collector->expect(inner, image);
    }
    g_hash_table_iter_init(&each, cycle->processes);
    for (gpointer process; g_hash_table_iter_next(&each, &process, NULL);) {
        g_autoptr(GError) refusal = NULL;
        g_hash_table_iter_replace(&each, process);
        if (!inner->collector->add(inner, process, &refusal)) {
            es_recording_lose(cycle->outer->recording, ES_LOSS_UNTRACED, 1);
            g_prefix_error(&refusal, "cannot trace PID %u: ", ((EsProcess *)process)->pid);
            warn_once(cycle, refusal);
        }
    }
    g_clear_pointer(&cycle->recent[1], es_recording_free);
    cycle->recent[1] = cycle->recent[0];
    cycle->recent[0] = es_recording_new(inner->recording->verb);
    return TRUE;
}

static gboolean on_timer(gpointer context)
{
    Cycle *cycle = context;
    g_autoptr(GError) error = NULL;
    cycle->timer = 0;
    if (cycle->inner.recording) {
        collect_window(cycle, TRUE);
        close_window(cycle);
        if (cycle->has_begun && !es_targets_exist())
            es_launch_end_waits();
    } else if (open_window(cycle, &error)) {
        pass_untraced_time(cycle);
        time_window(cycle);
        return G_SOURCE_REMOVE;
    } else {
        warn_once(cycle, error); /* a later window will stand for this one too */
    }
    double gap = (double)(cycle->duty.period_ns - cycle->duty.on_ns);
    set_timer(cycle, (guint64)(gap * g_random_double_range(0.5, 1.5)));
    return G_SOURCE_REMOVE;
}

static gboolean check(const EsTracer *tracer, const EsImage *image, GError **error)
{
    const Cycle *cycle = tracer->state;
    return cycle->inner.collector->check(&cycle->inner, image, error);
}

static gboolean open_cycle(EsTracer *tracer, GError **error)
{
    Cycle *cycle = tracer->state = g_new0(Cycle, 1);
    cycle->outer = tracer;
    cycle->inner = (EsTracer){tracer->collector->data, tracer->options, tracer->follower};
    cycle->processes = g_hash_table_new(NULL, NULL);
    cycle->images = g_hash_table_new_full(NULL, NULL, es_image_unref, NULL);
    if (!es_duty_parse(tracer->options, &cycle->duty, error) || !open_window(cycle, error))
        return FALSE;
    time_window(cycle);
    return TRUE;
}

static void close_cycle(EsTracer *tracer)
{
    Cycle *cycle = tracer->state;
    g_clear_handle_id(&cycle->timer, g_source_remove);
    close_window(cycle);
    for (gsize i = 0; i < G_N_ELEMENTS(cycle->recent); i++)
        g_clear_pointer(&cycle->recent[i], es_recording_free);
    g_hash_table_unref(cycle->processes);
    g_hash_table_unref(cycle->images);
    g_free(cycle);
}

static gboolean add(EsTracer *tracer, const EsProcess *process, GError **error)
{
    Cycle *cycle = tracer->state;
    gboolean is_open = cycle->inner.recording != NULL;
    if (is_open && !cycle->inner.collector->add(&cycle->inner, process, error))
        return FALSE;
    g_hash_table_insert(cycle->processes, (gpointer)process, is_open ? (gpointer)process : NULL);
    g_hash_table_add(cycle->images, es_image_ref(process->interpreter.image));
    /* The first window runs from when there is something to trace. */
    if (is_open && !cycle->has_begun && !cycle->recent[1])
        time_window(cycle);
    cycle->has_begun = TRUE;
    return TRUE;
}

static gboolean remove_process(EsTracer *tracer, const EsProcess *process)
{
    Cycle *cycle = tracer->state;
    gboolean belongs = g_hash_table_lookup(cycle->processes, process) != NULL;
    g_hash_table_remove(cycle->processes, process);
    if (cycle->inner.recording)
        belongs |= cycle->inner.collector->remove(&cycle->inner, process);
    return belongs;
}

static void pay_what_is_owed(Cycle *cycle)
{
    guint count = cycle->recent[1] ? 2 : 1;
    guint64 traced = 0;
    for (guint i = 0; i < count; i++)
        traced += cycle->recent[i]->duration_ns;
    for (guint i = 0; i < count && cycle->owed_ns; i++)
        add_rows(cycle->outer->recording, cycle->recent[i], (double)cycle->owed_ns / (double)traced,
                 cycle);
}

static void collect(EsTracer *tracer, gboolean last)
{
    Cycle *cycle = tracer->state;
    if (cycle->inner.recording)
        collect_window(cycle, last);
    else
        pass_untraced_time(cycle);
    if (last) {
        g_clear_handle_id(&cycle->timer, g_source_remove);
        pay_what_is_owed(cycle);
    }
}

static gboolean rests(const EsTracer *tracer)
{
    const Cycle *cycle = tracer->state;
    const EsTracer *inner = &cycle->inner;
    return inner->recording && inner->collector->rests && inner->collector->rests(inner);
}

EsCollector es_duty_collector(const EsCollector *inner)
{
    return (EsCollector){
        .needs_probes = inner->needs_probes,
        .data = inner,
        .check = check,
        .open = open_cycle,
        .close = close_cycle,
        .add = add,
        .remove = remove_process,
        .collect = collect,
        .rests = rests,
    };
}
