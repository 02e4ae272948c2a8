/* A thread reports a wait or a hold when it ends. One that lasts, as behind a long call into C,
 * must not be missing meanwhile. So each collection looks at what is open, and reports its time so
 * far. That is kept as the thread's credit, and is taken off what the thread later reports itself.
 * A wait that still has credit when tracing or the process ends is counted at the length it had. */
#include "base/units.h"

#include "sources/probes/unflushed.h"
#include "sources/thread_snapshot.h"
#include "target/process/clock.h"
#include "target/process/proc.h"
#include "verbs/gil/gil.h"

/* A hold that has blocked others for less than this is not worth reading its stack from outside. */
#define WORTH_A_SNAPSHOT_NS ES_MILLISECOND
/* A new thread mostly gets the GIL within this time, and then gives its own name. */
#define UNNAMED_PATIENCE_NS (50 * ES_MILLISECOND)

typedef struct {
    guint64 thread, process; /* ids */
    guint64 wait_ns, hold_ns, blocking_ns;
    guint64 seen_ns; /* when that was the whole of what was open, on the process's clock */
    EsStack *stack;  /* that the blocking was charged to */
} Credit;

/* Times are on the process's clock. */
typedef struct {
    guint64 id;
    gint64 clock_offset_ns;
    guint64 since_ns; /* when it was armed */
    guint64 ended_ns; /* 0 while it lives */
} Process;

/* Something that was open at `now_ns`. */
typedef struct {
    EsLockUser user;
    guint64 now_ns;
    const EsProcess *process; /* NULL if it has died */
} Sighting;

typedef struct {
    GHashTable *credits;   /* of Credit */
    GHashTable *processes; /* of Process */
    GArray *deaths; /* of Sighting, from the kernel's clock; they wait for the other tallies */
} State;

static State *state_of(const EsSubscription *sub)
{
    return sub->state;
}

static void credit_free(gpointer credit)
{
    es_stack_free(((Credit *)credit)->stack);
    g_free(credit);
}

static void *new_state(EsSubscription *sub)
{
    State *state = g_new(State, 1);
    *state = (State){g_hash_table_new_full(g_int64_hash, g_int64_equal, credit_free, NULL),
                     g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
                     g_array_new(FALSE, FALSE, sizeof(Sighting))};
    return state;
}

static void free_state(gpointer data)
{
    State *state = data;
    g_hash_table_unref(state->credits);
    g_hash_table_unref(state->processes);
    g_array_unref(state->deaths);
    g_free(state);
}

/* Rows */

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
    gboolean apart = sub->config->per_process;
    row[ES_PROCESS_COLUMN].number = apart ? thread->process : 0;
    row[ES_HOLDER_TID].number = thread->tid;
    row[ES_HOLDER_THREAD].text = thread->name;
    es_part_add_detail(sub->part, &es_holders_schema, row, row[ES_HOLDER_HOLDS].number);
}

/* What the threads report */

/* What is left of `amount` after the credit has paid for as much as it can. */
static guint64 spend(guint64 *credit, guint64 amount)
{
    guint64 paid = MIN(*credit, amount);
    *credit -= paid;
    return amount - paid;
}

static void fold_waits(EsSubscription *sub, const struct es_tally_key *key,
                       const struct es_tally *tally, Credit *credit)
{
    g_autoptr(GArray) histogram = es_tally_histogram(key, tally);
    add_thread(sub, key->key.id,
               (EsCell[ES_MAX_COLUMNS]){
                   [ES_THREAD_WAIT].number = spend(&credit->wait_ns, tally->sum[0]),
                   [ES_THREAD_WAITS].number = tally->count,
                   [ES_THREAD_MIN].number = tally->min,
                   [ES_THREAD_MAX].number = tally->max,
                   [ES_THREAD_HISTOGRAM].histogram = histogram,
               });
}

static void fold_blocking(EsSubscription *sub, const struct es_tally_key *key,
                          const struct es_tally *tally, Credit *credit)
{
    gboolean is_sampled = (key->key.tag & EVALSNOOP_TAG_SAMPLED) != 0;
    add_holder(sub, key->key.other,
               (EsCell[ES_MAX_COLUMNS]){
                   [ES_HOLDER_FRAMES].stack = es_probes_stack(sub, key->key.id),
                   [ES_HOLDER_BLOCKING].number =
                       is_sampled ? tally->sum[0] : spend(&credit->blocking_ns, tally->sum[0]),
                   [ES_HOLDER_HOLDS].number = tally->count,
                   [ES_HOLDER_SAMPLES].number = is_sampled ? tally->sum[1] : 0,
               });
}

static void fold(EsSubscription *sub, const struct es_tally_key *key, const struct es_tally *tally)
{
    State *state = state_of(sub);
    guint kind = key->key.tag & EVALSNOOP_TAG_KIND;
    Credit none = {0}, *credit = g_hash_table_lookup(state->credits, kind == EVALSNOOP_KIND_BLOCKING
                                                                         ? &key->key.other
                                                                         : &key->key.id);
    credit = credit ? credit : &none;
    if (kind == EVALSNOOP_KIND_WAIT) {
        fold_waits(sub, key, tally, credit);
    } else if (kind == EVALSNOOP_KIND_HOLD) {
        add_thread(sub, key->key.id,
                   (EsCell[ES_MAX_COLUMNS]){[ES_THREAD_HOLD].number =
                                                spend(&credit->hold_ns, tally->sum[0]),
                                            [ES_THREAD_HOLDS].number = tally->count});
    } else if (kind == EVALSNOOP_KIND_BLOCKING) {
        fold_blocking(sub, key, tally, credit);
    } else if (kind == EVALSNOOP_KIND_OPEN_WAIT || kind == EVALSNOOP_KIND_OPEN_HOLD) {
        EsLockUser user = {
            {key->key.id, key->key.other}, kind == EVALSNOOP_KIND_OPEN_HOLD, tally->sum[1]};
        g_array_append_vals(state->deaths, &(Sighting){user, tally->sum[0]}, 1);
    }
}

/* What is open */

/* Raises the credit to `amount`, and returns by how much. */
static guint64 top_up(guint64 *credit, guint64 amount)
{
    guint64 added = es_elapsed(*credit, amount);
    *credit += added;
    return added;
}

static void advance_blocking(EsSubscription *sub, Credit *credit, const Sighting *sighting,
                             guint64 began)
{
    guint64 contended = sighting->user.contended_since_ns;
    guint64 blocking = contended ? es_elapsed(MAX(contended, began), sighting->now_ns) : 0;
    if (blocking < MAX(WORTH_A_SNAPSHOT_NS, credit->blocking_ns))
        return;
    if (sighting->process || !credit->blocking_ns) {
        es_stack_free(credit->stack);
        credit->stack =
            sighting->process
                ? es_snapshot_stack(sub->source->follower, sighting->process,
                                    sighting->user.thread.thread_pointer)
                : es_stack_copy(&(EsStack){(const EsFrame *[]){es_marker_frame("[killed]")}, 1});
    }
    add_holder(sub, credit->thread,
               (EsCell[ES_MAX_COLUMNS]){[ES_HOLDER_FRAMES].stack = credit->stack,
                                        [ES_HOLDER_BLOCKING].number =
                                            top_up(&credit->blocking_ns, blocking)});
}

/* A thread names itself only when it has the GIL. */
static gboolean name_thread(EsSubscription *sub, const Sighting *sighting)
{
    const struct evalsnoop_lock_user *thread = &sighting->user.thread;
    const EsProcess *process = sighting->process;
    guint tid = process ? es_proc_find_thread(process->pid, thread->tid) : 0;
    if (!tid)
        return FALSE;
    const char *name = tid == process->pid ? g_intern_static_string("MainThread")
                                           : es_snapshot_name(sub->source->follower, process,
                                                              thread->thread_pointer);
    g_autofree char *kernel_name = es_proc_thread_name(process->pid, tid);
    es_names_add_thread(es_probes_names(sub->source), thread->thread, process->id, tid, name,
                        kernel_name);
    return TRUE;
}

static void advance(EsSubscription *sub, const Process *process, const Sighting *sighting)
{
    State *state = state_of(sub);
    guint64 id = sighting->user.thread.thread;
    guint64 began = MAX(sighting->user.thread.since_ns, process->since_ns);
    guint64 open = es_elapsed(began, sighting->now_ns);
    if (!es_names_known(es_probes_names(sub->source), id) &&
        (open < UNNAMED_PATIENCE_NS || !name_thread(sub, sighting)))
        return;
    Credit *credit = g_hash_table_lookup(state->credits, &id);
    if (!credit && g_hash_table_size(state->credits) >= es_probes_state_room(sub))
        return;
    if (!credit)
        g_hash_table_add(state->credits,
                         credit = g_memdup2(&(Credit){id, process->id}, sizeof *credit));
    credit->seen_ns = sighting->now_ns;
    gboolean holds = sighting->user.holds;
    EsCell row[ES_MAX_COLUMNS] = {{0}};
    row[holds ? ES_THREAD_HOLD : ES_THREAD_WAIT].number =
        top_up(holds ? &credit->hold_ns : &credit->wait_ns, open);
    add_thread(sub, id, row);
    if (holds)
        advance_blocking(sub, credit, sighting, began);
}

static void added(EsSubscription *sub, const EsProcess *process)
{
    Process known = {process->id, process->clock_offset_ns,
                     es_kernel_now_ns() + process->clock_offset_ns};
    g_hash_table_add(state_of(sub)->processes, g_memdup2(&known, sizeof known));
}

static void inspect(EsSubscription *sub, const EsProcess *process, const EsControl *control,
                    const struct evalsnoop_slot *slot)
{
    Process *known = g_hash_table_lookup(state_of(sub)->processes, &process->id);
    if (!known)
        return;
    known->since_ns = slot->since_ns;
    guint64 now = es_kernel_now_ns() + known->clock_offset_ns;
    g_autoptr(GArray) users = es_unflushed_lock_users(control);
    for (guint i = 0; i < users->len; i++)
        advance(sub, known, &(Sighting){g_array_index(users, EsLockUser, i), now, process});
}

static void ended(EsSubscription *sub, guint64 id)
{
    Process *process = g_hash_table_lookup(state_of(sub)->processes, &id);
    if (process)
        process->ended_ns = es_kernel_now_ns() + process->clock_offset_ns;
}

static void take_deaths(EsSubscription *sub, State *state)
{
    for (guint i = 0; i < state->deaths->len; i++) {
        Sighting *sighting = &g_array_index(state->deaths, Sighting, i);
        const EsName *thread =
            es_names_known(es_probes_names(sub->source), sighting->user.thread.thread);
        Process *process = thread ? g_hash_table_lookup(state->processes, &thread->process) : NULL;
        if (process) {
            process->ended_ns = sighting->now_ns += process->clock_offset_ns;
            advance(sub, process, sighting);
        }
    }
    g_array_set_size(state->deaths, 0);
}

/* Counts what the thread will never report. It went on for `further_ns` after it was last seen. */
static void close_credit(EsSubscription *sub, const Credit *credit, guint64 further_ns)
{
    EsCell row[ES_MAX_COLUMNS] = {[ES_THREAD_HOLD].number = credit->hold_ns ? further_ns : 0};
    g_autoptr(GArray) histogram = NULL;

    /* One long wait outlasts many windows, and must not become as many short ones. */
    gboolean counts = !sub->config->duty.period_ns;
    row[ES_THREAD_WAIT].number = credit->wait_ns ? further_ns : 0;
    if (credit->wait_ns && counts) {
        guint64 length = MIN(credit->wait_ns + further_ns, (guint64)1 << 61);
        es_histogram_add(&histogram, evalsnoop_bucket(length), 1);
        row[ES_THREAD_WAITS].number = 1;
        row[ES_THREAD_MIN].number = row[ES_THREAD_MAX].number = length;
        row[ES_THREAD_HISTOGRAM].histogram = histogram;
    }
    add_thread(sub, credit->thread, row);
    if (credit->blocking_ns)
        add_holder(sub, credit->thread,
                   (EsCell[ES_MAX_COLUMNS]){[ES_HOLDER_FRAMES].stack = credit->stack,
                                            [ES_HOLDER_BLOCKING].number = further_ns,
                                            [ES_HOLDER_HOLDS].number = counts});
}

static gboolean has_ended(gpointer process, gpointer same, gpointer unused)
{
    return ((const Process *)process)->ended_ns != 0;
}

static void collected(EsSubscription *sub, gboolean last)
{
    State *state = state_of(sub);
    take_deaths(sub, state);
    GHashTableIter each;
    g_hash_table_iter_init(&each, state->credits);
    for (gpointer data; g_hash_table_iter_next(&each, &data, NULL);) {
        const Credit *credit = data;
        const Process *process = g_hash_table_lookup(state->processes, &credit->process);
        gboolean is_spent = !(credit->wait_ns | credit->hold_ns | credit->blocking_ns);
        /* BPF fetches nothing from a process that was stuck before it could notice us. */
        if (!is_spent && process->ended_ns)
            close_credit(sub, credit, last ? 0 : es_elapsed(credit->seen_ns, process->ended_ns));
        if (is_spent || process->ended_ns)
            g_hash_table_iter_remove(&each);
    }
    g_hash_table_foreach_remove(state->processes, has_ended, NULL);
}

static const EsProbeConsumer consumer = {
    .features = EVALSNOOP_FEATURE_GIL,
    .new_state = new_state,
    .free_state = free_state,
    .added = added,
    .fold = fold,
    .inspect = inspect,
    .ended = ended,
    .collected = collected,
};

const EsNeed es_gil_needs[] = {{&es_probes_source, &consumer}, {NULL}};
