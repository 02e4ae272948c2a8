/* A thread reports a wait for the GIL, or a hold of it, only when that ends. One that lasts, as
 * behind a long call into C, must not be missing from the reports meanwhile. So each collection
 * reads from the process which waits and holds are open, and counts their time so far. That time is
 * remembered for each thread, and deducted from what the thread later reports, so that nothing
 * counts twice. A wait that is still open when tracing or the process ends counts at the length
 * that it had reached.
 *
 * A hold is "blocking" while another thread waits. That time goes to the holder's stack. */
#include "base/pool.h"
#include "base/units.h"
#include "sources/probes/unflushed.h"
#include "sources/thread_snapshot.h"
#include "target/process/clock.h"
#include "target/process/proc.h"
#include "verbs/gil/gil.h"
#include "verbs/gil/verdicts.h"

/* A hold that has blocked others for less than this is not worth reading its stack from outside. */
#define WORTH_A_SNAPSHOT_NS ES_MILLISECOND
/* A new thread mostly gets the GIL within this time, and then sends its own name. */
#define UNNAMED_PATIENCE_NS (50 * ES_MILLISECOND)

/* The time that has been counted for a thread, and that the thread has not reported yet. */
typedef struct {
    guint64 thread, process; /* ids */
    guint64 wait_ns, hold_ns, blocking_ns;
    guint64 seen_ns; /* when these times were last brought up to date, on the process's clock */
    EsStack *stack;  /* that the blocking was charged to */
} Counted;

/* Times are on the process's clock. */
typedef struct {
    guint64 id;
    gint64 clock_offset_ns;
    guint64 since_ns; /* when its probes were turned on */
    guint64 ended_ns; /* 0 while it lives */
} Process;

typedef struct {
    GHashTable *counted;   /* of Counted */
    GHashTable *processes; /* of Process */
    /* Of EsGilObservation: what was open when a process died, timed by the kernel's clock. They are
     * counted last in a collection, after all that the threads did report. */
    GArray *deaths;
    EsVerdicts *verdicts; /* NULL without -f */
} State;

static void counted_free(gpointer counted)
{
    es_stack_free(((Counted *)counted)->stack);
    g_free(counted);
}

static void *new_state(EsSubscription *sub)
{
    State state = {g_hash_table_new_full(g_int64_hash, g_int64_equal, counted_free, NULL),
                   g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
                   g_array_new(FALSE, FALSE, sizeof(EsGilObservation)),
                   sub->config->functions ? es_verdicts_new(sub) : NULL};
    return g_memdup2(&state, sizeof state);
}

static void free_state(gpointer data)
{
    State *state = data;
    g_hash_table_unref(state->counted);
    g_hash_table_unref(state->processes);
    g_array_unref(state->deaths);
    g_clear_pointer(&state->verdicts, es_verdicts_free);
    g_free(state);
}

static void add_thread(EsSubscription *sub, guint64 id, EsCell *row)
{
    const EsName *thread = es_probes_name(sub, id);
    row[ES_PROCESS_COLUMN].number = thread->process;
    row[ES_THREAD_TID].number = thread->tid;
    row[ES_THREAD_NAME].text = thread->name;
    es_part_add_row(sub->part, &es_threads_schema, row,
                    row[ES_THREAD_WAITS].number + row[ES_THREAD_HOLDS].number);
}

static void add_holder(EsSubscription *sub, guint64 id, EsCell *row)
{
    const EsName *thread = es_probes_name(sub, id);
    row[ES_PROCESS_COLUMN].number = sub->config->per_process ? thread->process : 0;
    row[ES_HOLDER_TID].number = thread->tid;
    row[ES_HOLDER_THREAD].text = thread->name;
    es_part_add_detail(sub->part, &es_holders_schema, row, row[ES_HOLDER_HOLDS].number);
}

/* What the threads report */

/* Returns how much of `amount` has not been counted yet, and takes the rest off `counted`. */
static guint64 deduct(guint64 *counted, guint64 amount)
{
    guint64 overlap = MIN(*counted, amount);
    *counted -= overlap;
    return amount - overlap;
}

static void fold_waits(EsSubscription *sub, const struct es_tally_key *key,
                       const struct es_tally *tally, Counted *counted)
{
    g_autoptr(GArray) histogram = es_tally_histogram(key, tally);
    add_thread(sub, key->key.id,
               (EsCell[ES_MAX_COLUMNS]){
                   [ES_THREAD_WAIT].number = deduct(&counted->wait_ns, tally->sum[0]),
                   [ES_THREAD_WAITS].number = tally->count,
                   [ES_THREAD_MIN].number = tally->min,
                   [ES_THREAD_MAX].number = tally->max,
                   [ES_THREAD_HISTOGRAM].histogram = histogram,
               });
}

static void fold_blocking(EsSubscription *sub, const struct es_tally_key *key,
                          const struct es_tally *tally, Counted *counted)
{
    gboolean is_sampled = (key->key.tag & EVALSNOOP_TAG_SAMPLED) != 0;
    add_holder(sub, key->key.other,
               (EsCell[ES_MAX_COLUMNS]){
                   [ES_HOLDER_FRAMES].stack = es_probes_stack(sub, key->key.id),
                   [ES_HOLDER_BLOCKING].number =
                       is_sampled ? tally->sum[0] : deduct(&counted->blocking_ns, tally->sum[0]),
                   [ES_HOLDER_HOLDS].number = tally->count,
                   [ES_HOLDER_SAMPLES].number = is_sampled ? tally->sum[1] : 0,
               });
}

static void fold(EsSubscription *sub, const struct es_tally_key *key, const struct es_tally *tally)
{
    State *state = sub->state;
    guint kind = key->key.tag & EVALSNOOP_TAG_KIND;
    guint64 thread = kind == EVALSNOOP_KIND_BLOCKING ? key->key.other : key->key.id;
    Counted none = {0}, *counted = g_hash_table_lookup(state->counted, &thread);
    counted = counted ? counted : &none;
    if (kind == EVALSNOOP_KIND_WAIT) {
        fold_waits(sub, key, tally, counted);
    } else if (kind == EVALSNOOP_KIND_HOLD) {
        EsCell row[ES_MAX_COLUMNS] = {
            [ES_THREAD_HOLD].number = deduct(&counted->hold_ns, tally->sum[0]),
            [ES_THREAD_HOLDS].number = tally->count,
        };
        add_thread(sub, thread, row);
    } else if (kind == EVALSNOOP_KIND_BLOCKING) {
        fold_blocking(sub, key, tally, counted);
    } else if (kind == EVALSNOOP_KIND_OPEN_WAIT || kind == EVALSNOOP_KIND_OPEN_HOLD) {
        EsLockUser user = {
            {key->key.id, key->key.other}, kind == EVALSNOOP_KIND_OPEN_HOLD, tally->sum[1]};
        g_array_append_vals(state->deaths, &(EsGilObservation){user, tally->sum[0]}, 1);
    }
}

/* What is still open */

/* Raises `counted` to `amount`, and returns by how much. */
static guint64 raise_to(guint64 *counted, guint64 amount)
{
    guint64 added = es_elapsed(*counted, amount);
    *counted += added;
    return added;
}

static void count_open_blocking(EsSubscription *sub, Counted *counted, const EsGilObservation *seen,
                                guint64 began)
{
    guint64 contended = seen->user.contended_since_ns;
    guint64 blocking = contended ? es_elapsed(MAX(contended, began), seen->now_ns) : 0;
    if (blocking < MAX(WORTH_A_SNAPSHOT_NS, counted->blocking_ns))
        return;
    if (seen->process || !counted->blocking_ns) {
        es_stack_free(counted->stack);
        counted->stack =
            seen->process
                ? es_snapshot_stack(sub->source->follower, seen->process,
                                    seen->user.thread.thread_pointer)
                : es_stack_copy(&(EsStack){(const EsFrame *[]){es_marker_frame("[killed]")}, 1});
    }
    add_holder(sub, counted->thread,
               (EsCell[ES_MAX_COLUMNS]){[ES_HOLDER_FRAMES].stack = counted->stack,
                                        [ES_HOLDER_BLOCKING].number =
                                            raise_to(&counted->blocking_ns, blocking)});
}

/* A thread sends its name only when it has the GIL, so that of one which has never had it is read
 * from outside. */
static gboolean name_thread(EsSubscription *sub, const EsGilObservation *seen)
{
    const struct evalsnoop_lock_user *thread = &seen->user.thread;
    const EsProcess *process = seen->process;
    guint tid = process ? es_proc_find_thread(process->pid, thread->tid) : 0;
    if (!tid)
        return FALSE;
    const char *name = tid == process->pid ? es_constant("MainThread")
                                           : es_snapshot_name(sub->source->follower, process,
                                                              thread->thread_pointer);
    g_autofree char *kernel_name = es_proc_thread_name(process->pid, tid);
    es_names_add_thread(es_probes_names(sub->source), thread->thread, process->id, tid, name,
                        kernel_name);
    return TRUE;
}

static void count_open(EsSubscription *sub, const Process *process, const EsGilObservation *seen)
{
    State *state = sub->state;
    guint64 id = seen->user.thread.thread;
    guint64 began = MAX(seen->user.thread.since_ns, process->since_ns);
    guint64 open = es_elapsed(began, seen->now_ns);
    if (state->verdicts && !es_verdicts_admit(state->verdicts, seen, began))
        return;
    if (!es_names_known(es_probes_names(sub->source), id) &&
        (open < UNNAMED_PATIENCE_NS || !name_thread(sub, seen)))
        return;
    Counted *counted = g_hash_table_lookup(state->counted, &id);
    if (!counted && g_hash_table_size(state->counted) >= es_probes_state_room(sub))
        return;
    if (!counted)
        g_hash_table_add(state->counted,
                         counted = g_memdup2(&(Counted){id, process->id}, sizeof *counted));
    counted->seen_ns = seen->now_ns;
    gboolean holds = seen->user.holds;
    if (!holds || !state->verdicts) {
        EsCell row[ES_MAX_COLUMNS] = {{0}};
        row[holds ? ES_THREAD_HOLD : ES_THREAD_WAIT].number =
            raise_to(holds ? &counted->hold_ns : &counted->wait_ns, open);
        add_thread(sub, id, row);
    }
    if (holds)
        count_open_blocking(sub, counted, seen, began);
}

static void added(EsSubscription *sub, const EsProcess *process)
{
    Process known = {process->id, process->clock_offset_ns,
                     es_kernel_now_ns() + process->clock_offset_ns};
    g_hash_table_add(((State *)sub->state)->processes, g_memdup2(&known, sizeof known));
}

static void inspect(EsSubscription *sub, const EsProcess *process, const EsControl *control,
                    const struct evalsnoop_slot *slot)
{
    Process *known = g_hash_table_lookup(((State *)sub->state)->processes, &process->id);
    if (!known)
        return;
    known->since_ns = slot->since_ns;
    guint64 now = es_kernel_now_ns() + known->clock_offset_ns;
    g_autoptr(GArray) users = es_unflushed_lock_users(control);
    for (guint i = 0; i < users->len; i++)
        count_open(sub, known,
                   &(EsGilObservation){g_array_index(users, EsLockUser, i), now, process, control});
}

static void ended(EsSubscription *sub, guint64 id)
{
    Process *process = g_hash_table_lookup(((State *)sub->state)->processes, &id);
    if (process)
        process->ended_ns = es_kernel_now_ns() + process->clock_offset_ns;
}

static void take_deaths(EsSubscription *sub, State *state)
{
    for (guint i = 0; i < state->deaths->len; i++) {
        EsGilObservation *seen = &g_array_index(state->deaths, EsGilObservation, i);
        const EsName *thread =
            es_names_known(es_probes_names(sub->source), seen->user.thread.thread);
        Process *process = thread ? g_hash_table_lookup(state->processes, &thread->process) : NULL;
        if (process) {
            process->ended_ns = seen->now_ns += process->clock_offset_ns;
            count_open(sub, process, seen);
        }
    }
    g_array_set_size(state->deaths, 0);
}

/* Counts what the thread will never report. It lasted `further_ns` after it was last seen. */
static void count_unfinished(EsSubscription *sub, const Counted *counted, guint64 further_ns)
{
    EsCell row[ES_MAX_COLUMNS] = {[ES_THREAD_HOLD].number = counted->hold_ns ? further_ns : 0};
    g_autoptr(GArray) histogram = NULL;

    /* Under --duty a long wait spans many windows, and must not count once in each. */
    gboolean counts = !sub->config->duty.period_ns;
    row[ES_THREAD_WAIT].number = counted->wait_ns ? further_ns : 0;
    if (counted->wait_ns && counts) {
        guint64 length = MIN(counted->wait_ns + further_ns, (guint64)1 << 61);
        es_histogram_add(&histogram, evalsnoop_bucket(length), 1);
        row[ES_THREAD_WAITS].number = 1;
        row[ES_THREAD_MIN].number = row[ES_THREAD_MAX].number = length;
        row[ES_THREAD_HISTOGRAM].histogram = histogram;
    }
    if (counted->wait_ns || counted->hold_ns)
        add_thread(sub, counted->thread, row);
    /* With -f, a hold also goes unreported if it ends outside the chosen functions. */
    if (sub->config->functions)
        further_ns = 0;
    if (counted->blocking_ns)
        add_holder(sub, counted->thread,
                   (EsCell[ES_MAX_COLUMNS]){[ES_HOLDER_FRAMES].stack = counted->stack,
                                            [ES_HOLDER_BLOCKING].number = further_ns,
                                            [ES_HOLDER_HOLDS].number = counts});
}

static gboolean has_ended(gpointer process, gpointer same, gpointer unused)
{
    return ((const Process *)process)->ended_ns != 0;
}

static void collected(EsSubscription *sub, gboolean last)
{
    State *state = sub->state;
    take_deaths(sub, state);
    if (state->verdicts)
        es_verdicts_end_round(state->verdicts);
    GHashTableIter each;
    g_hash_table_iter_init(&each, state->counted);
    for (gpointer data; g_hash_table_iter_next(&each, &data, NULL);) {
        const Counted *counted = data;
        const Process *process = g_hash_table_lookup(state->processes, &counted->process);
        gboolean is_reported = !(counted->wait_ns | counted->hold_ns | counted->blocking_ns);
        /* BPF tells what is open at a death, but not for a process that was stuck before it could
         * notice that it is traced. So the time since it was last seen is added here. */
        if (!is_reported && process->ended_ns)
            count_unfinished(sub, counted,
                             last ? 0 : es_elapsed(counted->seen_ns, process->ended_ns));
        if (is_reported || process->ended_ns)
            g_hash_table_iter_remove(&each);
    }
    g_hash_table_foreach_remove(state->processes, has_ended, NULL);
}

const EsProbeConsumer es_gil_probe_consumer = {
    .features = EVALSNOOP_FEATURE_GIL,
    .configure = es_probes_count_under,
    .new_state = new_state,
    .free_state = free_state,
    .added = added,
    .fold = fold,
    .inspect = inspect,
    .ended = ended,
    .collected = collected,
};
