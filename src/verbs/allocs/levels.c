/* The bytes that are held come from the target, which reports the highest level of each short
 * period (probes/runtime/features/peak.c). The resident size is read from here, since it also grows
 * while no Python code runs. BPF reads it once more as the process ends.
 *
 * Time is cut into steps of one length for all processes. When there are too many, the length
 * doubles and neighbours are joined. A step keeps its highest levels, so no spike is smoothed
 * away. */
#include "verbs/allocs/levels.h"

#include "base/units.h"
#include "target/process/clock.h"
#include "target/process/proc.h"
#include "verbs/allocs/allocs.h"

enum {
    MAX_STEPS = 512,         /* from the start of tracing to its end */
    MAX_ALL_STEPS = 1 << 16, /* of all processes together, beyond two for each */
    SHORTEST_READING_MS = 10,
    LONGEST_READING_MS = 1000,
    READING_MS_PER_PROCESS = 4, /* about a hundred times what it takes to read one */
    /* The kernel's counts of pages are not exact, so its high-water mark must rise by more than
     * this many bytes, and this part of itself, to tell of a spike. */
    MARK_SLACK_BYTES = 1 << 20,
    MARK_SLACK_PARTS = 64,
};

typedef struct {
    guint64 taken, freed, most_held;
    guint64 most_resident; /* 0 if it was not read in this step */
} Step;

typedef struct {
    guint64 id;
    gint64 clock_offset_ns;
    gboolean is_fork, has_ended;
    guint64 most_held, peak_ns; /* times are since tracing began */
    guint64 most_resident, resident_mark;
    guint64 first; /* the number of its first step */
    GArray *steps;
} History;

struct EsLevels {
    EsSubscription *sub;
    guint64 began_ns, began_unix_ns; /* the first is on the kernel's clock */
    guint64 step_ns, all_steps;
    GHashTable *histories; /* by their ids */
    GHashTable *watched;   /* a set of some of those */
    guint timer;
};

static void history_free(gpointer history)
{
    g_array_unref(((History *)history)->steps);
    g_free(history);
}

/* Tracing begins only when all sources are open, which is after es_levels_new(). */
static void find_start(EsLevels *levels)
{
    if (levels->began_ns)
        return;
    levels->began_unix_ns = levels->sub->part->recording->start_unix_ns;
    levels->began_ns =
        es_kernel_now_ns() - es_elapsed(levels->began_unix_ns, (guint64)g_get_real_time() * 1000);
}

/* NULL if there is no room for another. */
static History *history_of(EsLevels *levels, guint64 process)
{
    find_start(levels);
    History *history = g_hash_table_lookup(levels->histories, &process);
    if (history || g_hash_table_size(levels->histories) >= es_part_max_rows(levels->sub->part))
        return history;
    history = g_new(History, 1);
    *history = (History){process, .steps = g_array_new(FALSE, TRUE, sizeof(Step))};
    g_hash_table_insert(levels->histories, &history->id, history);
    return history;
}

/* Steps */

/* Adds empty steps as far as the one with this number. */
static Step *step_numbered(EsLevels *levels, History *history, guint64 number)
{
    GArray *steps = history->steps;
    levels->all_steps -= steps->len;
    if (!steps->len)
        history->first = number;
    for (; number < history->first; history->first--)
        g_array_prepend_vals(steps, &(Step){0}, 1);
    g_array_set_size(steps, MAX(steps->len, number - history->first + 1));
    levels->all_steps += steps->len;
    return &g_array_index(steps, Step, number - history->first);
}

static void join(Step *into, const Step *from)
{
    into->taken += from->taken;
    into->freed += from->freed;
    into->most_held = MAX(into->most_held, from->most_held);
    into->most_resident = MAX(into->most_resident, from->most_resident);
}

static void double_steps(EsLevels *levels)
{
    levels->step_ns *= 2;
    levels->all_steps = 0;
    g_autoptr(GList) all = g_hash_table_get_values(levels->histories);
    for (const GList *at = all; at; at = at->next) {
        History *history = at->data;
        g_autoptr(GArray) old = history->steps;
        history->steps = g_array_new(FALSE, TRUE, sizeof(Step));
        for (guint64 i = 0, first = history->first; i < old->len; i++)
            join(step_numbered(levels, history, (first + i) / 2), &g_array_index(old, Step, i));
    }
}

static void add_at(EsLevels *levels, History *history, guint64 time_ns, Step change)
{
    while (time_ns / levels->step_ns >= MAX_STEPS ||
           levels->all_steps > MAX_ALL_STEPS + 2ULL * g_hash_table_size(levels->histories))
        double_steps(levels);
    join(step_numbered(levels, history, time_ns / levels->step_ns), &change);
}

/* A time that a target gives is not trusted to lie within the run. */
static guint64 since_start(const EsLevels *levels, guint64 kernel_ns)
{
    return es_elapsed(levels->began_ns, MIN(kernel_ns, es_kernel_now_ns()));
}

/* The resident size */

/* If the high-water mark has risen, that is a level which was reached since the last reading. */
static void add_resident(EsLevels *levels, History *history, guint64 kernel_ns, EsResident reading)
{
    guint64 known = history->resident_mark;
    gboolean has_risen = reading.most > known + known / MARK_SLACK_PARTS + MARK_SLACK_BYTES;
    guint64 bytes = has_risen ? reading.most : reading.now;
    history->resident_mark = MAX(known, reading.most);
    history->most_resident = MAX(history->most_resident, bytes);
    add_at(levels, history, since_start(levels, kernel_ns), (Step){.most_resident = bytes});
}

static gboolean read_or_drop(gpointer history, gpointer unused, gpointer levels)
{
    EsResident reading = es_proc_resident(es_pid_of(((History *)history)->id));
    if (reading.now)
        add_resident(levels, history, es_kernel_now_ns(), reading);
    return !reading.now;
}

static gboolean on_timer(gpointer context)
{
    EsLevels *levels = context;
    g_hash_table_foreach_remove(levels->watched, read_or_drop, levels);
    guint wait = CLAMP(levels->step_ns / ES_MILLISECOND, SHORTEST_READING_MS, LONGEST_READING_MS);
    wait = MAX(wait, g_hash_table_size(levels->watched) * READING_MS_PER_PROCESS);
    levels->timer = g_timeout_add(wait, on_timer, levels);
    return G_SOURCE_REMOVE;
}

void es_levels_watch(EsLevels *levels, const EsProcess *process)
{
    History *history = history_of(levels, process->id);
    if (!history)
        return;
    history->clock_offset_ns = process->clock_offset_ns;
    history->is_fork = process->origin == ES_ORIGIN_FORK;
    /* The mark of a process that was running already may be from before tracing. */
    if (process->origin == ES_ORIGIN_FOUND || process->is_injected)
        history->resident_mark = es_proc_resident(process->pid).most;
    if (!read_or_drop(history, NULL, levels))
        g_hash_table_add(levels->watched, history);
}

void es_levels_end(EsLevels *levels, guint64 process)
{
    History *history = g_hash_table_lookup(levels->histories, &process);
    if (history) {
        history->has_ended = TRUE;
        g_hash_table_remove(levels->watched, history);
    }
}

/* The whole */

EsLevels *es_levels_new(EsSubscription *sub)
{
    EsLevels *levels = g_new(EsLevels, 1);
    *levels = (EsLevels){
        sub,
        .step_ns = ES_MILLISECOND,
        .histories = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, history_free),
        .watched = g_hash_table_new(NULL, NULL),
        .timer = g_timeout_add(SHORTEST_READING_MS, on_timer, levels),
    };
    return levels;
}

void es_levels_free(EsLevels *levels)
{
    g_source_remove(levels->timer);
    g_hash_table_unref(levels->watched);
    g_hash_table_unref(levels->histories);
    g_free(levels);
}

void es_levels_fold(EsLevels *levels, const struct es_tally_key *key, const struct es_tally *tally)
{
    History *history = history_of(levels, key->process);
    if (!history) {
        es_recording_lose(levels->sub->part->recording, ES_LOSS_DETAILS, tally->count);
    } else if (key->key.tag == EVALSNOOP_KIND_RESIDENT) {
        add_resident(levels, history, key->key.id, (EsResident){tally->sum[0], tally->sum[1]});
    } else if (key->key.tag == EVALSNOOP_KIND_PEAK) {
        guint64 time_ns = since_start(levels, tally->max - history->clock_offset_ns);
        history->peak_ns = MAX(history->peak_ns, time_ns);
    } else {
        history->most_held = MAX(history->most_held, tally->max);
        add_at(levels, history, since_start(levels, key->key.id - history->clock_offset_ns),
               (Step){tally->sum[0], tally->sum[1], tally->max});
    }
}

static void publish_steps(const EsLevels *levels, const History *history, EsTable *table)
{
    guint64 held = 0; /* as the step begins */
    for (guint i = 0; i < history->steps->len; i++) {
        const Step *step = &g_array_index(history->steps, Step, i);
        es_table_add(table, (EsCell[]){
                                [ES_PROCESS_COLUMN].number = history->id,
                                [ES_LEVEL_TIME].number = (history->first + i) * levels->step_ns,
                                [ES_LEVEL_HELD].number = MAX(held, step->most_held),
                                [ES_LEVEL_RESIDENT].number = step->most_resident,
                            });
        held = es_elapsed(step->freed, held + step->taken);
    }
}

static void publish_peak(const EsLevels *levels, const History *history, EsTable *table)
{
    guint64 unix_ns = history->most_held ? levels->began_unix_ns + history->peak_ns : 0;
    es_table_add(table, (EsCell[]){
                            [ES_PROCESS_COLUMN].number = history->id,
                            [ES_PEAK_UNIX_TIME].number = unix_ns,
                            [ES_PEAK_HELD].number = history->most_held,
                            [ES_PEAK_RESIDENT].number = history->most_resident,
                            [ES_PEAK_TIME].number = history->peak_ns,
                        });
}

/* Most such forks only went on to run another program, and had their parent's memory till then. */
static gboolean drop_if_idle_fork(gpointer id, gpointer data, gpointer levels)
{
    const History *history = data;
    gboolean is_dropped = history->is_fork && history->has_ended && !history->most_held;
    ((EsLevels *)levels)->all_steps -= is_dropped ? history->steps->len : 0;
    return is_dropped;
}

void es_levels_publish(EsLevels *levels, gboolean last)
{
    find_start(levels); /* before a report replaces the recording */
    EsRecording *recording = levels->sub->part->recording;
    EsTable *peaks = es_recording_table(recording, &es_peaks_schema);
    g_autoptr(GHashTable) no_rows = g_hash_table_new(NULL, NULL);
    es_table_keep(peaks, no_rows);
    g_hash_table_foreach_remove(levels->histories, drop_if_idle_fork, levels);
    g_autoptr(GList) all = g_hash_table_get_values(levels->histories);
    for (const GList *at = all; at; at = at->next) {
        const History *history = at->data;
        /* A process that could not be armed is watched too, but its end is never told. */
        if (!history->most_held && !history->has_ended)
            continue;
        publish_peak(levels, history, peaks);
        if (last)
            publish_steps(levels, history, es_recording_table(recording, &es_levels_schema));
    }
}
