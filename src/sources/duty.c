/* A duty cycle traces in windows, with gaps between them. Each window is a capture of its own,
 * which is opened for it and closed after it, so between windows nothing is attached and the target
 * runs as if untraced. The gaps are of random length, so that the windows cannot fall into step
 * with periodic work.
 *
 * A window's counts are scaled up to stand for the gap before it too. Both lengths are measured,
 * not assumed, so a slow attach or a late timer makes no bias. The first window has no gap, so a
 * program's start-up is not multiplied. The gap in which the run ends is estimated from the last
 * two windows.
 *
 * A launched interpreter normally waits for the tracer to attach. One that waited for a window
 * would do in it the work that belongs to the gap. So after the first window none waits, and each
 * window attaches beforehand to the binaries that have been seen. */
#include "sources/duty.h"

#include <string.h>

#include "base/error.h"
#include "base/units.h"
#include "recording/merge.h"
#include "session/capture.h"
#include "session/launch.h"
#include "sources/probes/armed.h"

#define SHORTEST_WINDOW_NS (50 * ES_MILLISECOND)
#define LONGEST_PERIOD_NS (ES_SECOND * 24 * 3600)

typedef struct {
    EsSource *source;
    GPtrArray *plans;  /* those of the subscribers, with their own needs */
    EsCapture *window; /* NULL between windows */
    EsDuty duty;
    GHashTable *processes; /* EsProcess -> whether a window has seen it */
    GHashTable *images;    /* of the interpreters and agents of all the processes so far */
    guint timer;
    guint64 mark_ns;      /* all time before this has been either collected or added to `gap_ns` */
    guint64 end_ns;       /* when the open window should end */
    guint64 armed_ns;     /* when its processes were armed, on average */
    guint64 gap_ns;       /* untraced time that has no estimate yet */
    guint64 remainder_ns; /* untraced time, less than a millisecond, that is not in the loss yet */
    EsRecording *recent[2]; /* the last two windows, unscaled, the later one first */
    gboolean has_begun, has_warned;
} Cycle;

gboolean es_duty_parse(const char *text, EsDuty *duty, GError **error)
{
    *duty = (EsDuty){text};
    if (strcmp(text, "off") == 0)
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

static EsPart *subscriber(const Cycle *cycle, guint index)
{
    return ((const EsSubscription *)cycle->source->subscriptions->pdata[index])->part;
}

/* `from` has a part for each subscriber. Its rows go to the same part of `into` or, if that is
 * NULL, to the subscriber. */
static void add_rows(const Cycle *cycle, EsRecording *into, const EsRecording *from, double scale)
{
    for (guint p = 0; p < from->parts->len; p++) {
        const EsPart *part = subscriber(cycle, p);
        const GPtrArray *tables = ((const EsRecording *)from->parts->pdata[p])->tables;
        for (guint t = 0; t < tables->len; t++)
            es_recording_add_rows(into ? into->parts->pdata[p] : part->recording, tables->pdata[t],
                                  scale, es_part_max_rows(part) * ES_DETAILS_PER_ENTRY);
    }
}

static void warn_once(Cycle *cycle, const GError *error)
{
    if (error && !cycle->has_warned)
        es_say_error("warning: ", error);
    cycle->has_warned |= error != NULL;
}

static void pass_untraced_time(Cycle *cycle, guint64 now)
{
    cycle->gap_ns += now - cycle->mark_ns;
    cycle->remainder_ns += now - cycle->mark_ns;
    cycle->mark_ns = now;
    es_recording_lose(cycle->source->losses, ES_LOSS_DUTY_OFF,
                      cycle->remainder_ns / ES_MILLISECOND);
    cycle->remainder_ns %= ES_MILLISECOND;
}

/* A window can be collected in pieces. Each is scaled up for its share of the gap. */
static void collect_window(Cycle *cycle, gboolean last)
{
    guint64 now = es_now_ns(), traced = MAX(now - cycle->mark_ns, 1);
    guint64 share = cycle->gap_ns;
    if (now < cycle->end_ns)
        share =
            (guint64)((double)share * (double)traced / (double)(cycle->end_ns - cycle->mark_ns));
    cycle->gap_ns -= MIN(share, cycle->gap_ns);
    cycle->mark_ns = now;

    g_autoptr(EsRecording) seen = es_capture_take_apart(cycle->window, last);
    add_rows(cycle, NULL, seen, 1 + (double)share / (double)traced);
    /* After the first window a late attach is no loss: what it missed lies in the estimated gap. */
    if (cycle->recent[1])
        es_recording_clear_loss(seen, ES_LOSS_LATE_ATTACH);
    es_recording_add_loss(cycle->source->losses, seen);
    for (guint i = 0; i < seen->parts->len; i++)
        es_recording_add_loss(subscriber(cycle, i)->recording, seen->parts->pdata[i]);
    add_rows(cycle, cycle->recent[0], seen, 1);
    cycle->recent[0]->duration_ns += traced;
    warn_once(cycle, es_capture_refusal(cycle->window));
}

static gboolean on_timer(gpointer context);

static void set_timer(Cycle *cycle, guint64 ns)
{
    g_clear_handle_id(&cycle->timer, g_source_remove);
    cycle->timer = g_timeout_add((ns + ES_MILLISECOND - 1) / ES_MILLISECOND, on_timer, cycle);
}

static void time_window(Cycle *cycle, guint64 began_ns)
{
    cycle->mark_ns = began_ns;
    cycle->end_ns = cycle->mark_ns + cycle->duty.on_ns;
    set_timer(cycle, es_elapsed(es_now_ns(), cycle->end_ns));
}

/* Returns the mean of the times at which they began to count. Hundreds of processes take a good
 * part of a window to arm, and the first count meanwhile. */
static guint64 offer_processes(Cycle *cycle)
{
    guint64 began_ns = es_now_ns(), delays_ns = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, cycle->processes);
    for (gpointer process; g_hash_table_iter_next(&each, &process, NULL);) {
        g_hash_table_iter_replace(&each, process);
        es_capture_offer(cycle->window, process, NULL);
        delays_ns += es_now_ns() - began_ns;
    }
    return began_ns + delays_ns / MAX(g_hash_table_size(cycle->processes), 1);
}

static gboolean open_window(Cycle *cycle, GError **error)
{
    cycle->window =
        es_capture_new(cycle->plans, cycle->source->scope, cycle->source->follower, error);
    if (!cycle->window)
        return FALSE;
    GHashTableIter each;
    g_hash_table_iter_init(&each, cycle->images);
    for (gpointer image; g_hash_table_iter_next(&each, &image, NULL);) {
        EsInterpreter interpreter = es_interpreter_in(image, 0);
        if (es_image_is_retired(image))
            g_hash_table_iter_remove(&each);
        else
            es_capture_expect(cycle->window, &interpreter, NULL);
    }
    cycle->armed_ns = offer_processes(cycle);
    g_clear_pointer(&cycle->recent[1], es_recording_free);
    cycle->recent[1] = cycle->recent[0];
    cycle->recent[0] = es_recording_new(&es_record_contents);
    for (guint i = 0; i < cycle->plans->len; i++)
        g_ptr_array_add(cycle->recent[0]->parts,
                        es_recording_new(((const EsPlan *)cycle->plans->pdata[i])->contents));
    return TRUE;
}

static gboolean on_timer(gpointer context)
{
    Cycle *cycle = context;
    g_autoptr(GError) error = NULL;
    cycle->timer = 0;
    if (cycle->window) {
        collect_window(cycle, TRUE);
        g_clear_pointer(&cycle->window, es_capture_free);
        if (cycle->has_begun && !es_armed_any())
            es_launch_end_waits();
    } else if (open_window(cycle, &error)) {
        pass_untraced_time(cycle, cycle->armed_ns);
        time_window(cycle, cycle->armed_ns);
        return G_SOURCE_REMOVE;
    } else {
        warn_once(cycle, error); /* a later window will stand for this one too */
    }
    double gap = (double)(cycle->duty.period_ns - cycle->duty.on_ns);
    set_timer(cycle, (guint64)(gap * g_random_double_range(0.5, 1.5)));
    return G_SOURCE_REMOVE;
}

static EsPlan windowed(const EsPlan *plan)
{
    EsPlan own = *plan;
    own.needs = plan->windowed_needs;
    own.is_optional = TRUE; /* the outer capture has counted what it refuses */
    return own;
}

static gboolean check(const EsPlan *plan, const EsNeed *need, const EsInterpreter *interpreter,
                      GError **error)
{
    EsPlan own = windowed(plan);
    return es_plan_check(&own, interpreter, error);
}

static gboolean takes_agent(const EsPlan *plan, const EsNeed *need)
{
    EsPlan own = windowed(plan);
    return es_plan_takes_agent(&own);
}

static gboolean open_cycle(EsSource *source, GError **error)
{
    Cycle *cycle = source->state = g_new0(Cycle, 1);
    cycle->source = source;
    cycle->plans = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < source->subscriptions->len; i++) {
        EsPlan own = windowed(subscriber(cycle, i)->plan);
        g_ptr_array_add(cycle->plans, g_memdup2(&own, sizeof own));
        cycle->duty = own.config->duty;
    }
    cycle->processes = g_hash_table_new(NULL, NULL);
    cycle->images = g_hash_table_new_full(NULL, NULL, es_image_unref, NULL);
    if (!open_window(cycle, error))
        return FALSE;
    time_window(cycle, cycle->armed_ns);
    return TRUE;
}

static void close_cycle(EsSource *source)
{
    Cycle *cycle = source->state;
    g_clear_handle_id(&cycle->timer, g_source_remove);
    g_clear_pointer(&cycle->window, es_capture_free);
    for (gsize i = 0; i < G_N_ELEMENTS(cycle->recent); i++)
        g_clear_pointer(&cycle->recent[i], es_recording_free);
    g_ptr_array_unref(cycle->plans);
    g_hash_table_unref(cycle->processes);
    g_hash_table_unref(cycle->images);
    g_free(cycle);
}

static gboolean expect(EsSource *source, const EsInterpreter *interpreter, GError **error)
{
    const Cycle *cycle = source->state;
    return !cycle->window || es_capture_expect(cycle->window, interpreter, error);
}

static gboolean add(EsSource *source, const EsProcess *process, GError **error)
{
    Cycle *cycle = source->state;
    gboolean is_open = cycle->window != NULL;
    if (is_open && !es_capture_offer(cycle->window, process, error))
        return FALSE;
    g_hash_table_insert(cycle->processes, (gpointer)process, is_open ? (gpointer)process : NULL);
    g_hash_table_add(cycle->images, es_image_ref(process->interpreter.image));
    if (es_provider_counts(&process->interpreter.provider))
        g_hash_table_add(cycle->images, es_image_ref(process->interpreter.provider.image));
    /* The first window runs from when there is something to trace. */
    if (is_open && !cycle->has_begun && !cycle->recent[1])
        time_window(cycle, es_now_ns());
    cycle->has_begun = TRUE;
    return TRUE;
}

static gboolean remove_process(EsSource *source, const EsProcess *process)
{
    Cycle *cycle = source->state;
    gboolean belongs = g_hash_table_lookup(cycle->processes, process) != NULL;
    g_hash_table_remove(cycle->processes, process);
    if (cycle->window)
        belongs |= es_capture_remove(cycle->window, process);
    return belongs;
}

static void estimate_last_gap(Cycle *cycle)
{
    guint count = cycle->recent[1] ? 2 : 1;
    guint64 traced = 0;
    for (guint i = 0; i < count; i++)
        traced += cycle->recent[i]->duration_ns;
    for (guint i = 0; i < count && cycle->gap_ns; i++)
        add_rows(cycle, NULL, cycle->recent[i], (double)cycle->gap_ns / (double)traced);
}

static void collect(EsSource *source, gboolean last)
{
    Cycle *cycle = source->state;
    if (cycle->window)
        collect_window(cycle, last);
    else
        pass_untraced_time(cycle, es_now_ns());
    if (last) {
        g_clear_handle_id(&cycle->timer, g_source_remove);
        estimate_last_gap(cycle);
    }
}

static gboolean rests(const EsSource *source)
{
    const Cycle *cycle = source->state;
    return cycle->window && es_capture_rests(cycle->window);
}

static const EsSourceType duty_source = {
    .attaches = TRUE,
    .check = check,
    .takes_agent = takes_agent,
    .open = open_cycle,
    .close = close_cycle,
    .add = add,
    .remove = remove_process,
    .collect = collect,
    .rests = rests,
    .expect = expect,
};

void es_duty_apply(EsPlan *plan)
{
    static const EsNeed needs[] = {{&duty_source}, {NULL}};
    if (!plan->config->duty.on_ns)
        return;
    plan->windowed_needs = plan->needs;
    plan->needs = needs;
}
