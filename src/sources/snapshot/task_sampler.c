/* At each tick, every task stands for the time since the tick before. A task takes some tens of
 * microseconds to read, so if there are many, they are cut into equal runs, and one that is chosen
 * at random stands for its whole run. Each is then as likely as any other, and the sums are right
 * on average. The tasks that are running are few and matter most, so they are always read.
 *
 * Ticks come at random intervals, so as not to fall into step with the program. They are spread out
 * if they cost too much. That goes by the cost of many earlier ticks, so the weight of a tick does
 * not depend on what it finds. */
#include "sources/snapshot/task_sampler.h"

#include <string.h>
#include <time.h>

#include "base/units.h"
#include "target/cpython/heap/greenlets.h"
#include "target/cpython/heap/tasks.h"
#include "target/process/proc.h"

enum {
    READS_PER_TICK = 32,
    /* To list this many tasks costs about as much as to read one, so with more, more are read. */
    LISTED_PER_READ = 256,
    CPU_PERCENT = 6,     /* of one core */
    TICKS_AVERAGED = 16, /* for their cost */
    OUTLIER = 8,         /* times the average */
};

#define LONGEST_PERIOD_NS ES_SECOND

typedef struct {
    guint64 id;
    EsSnapshot *snapshot;
    EsTasks *tasks;
    EsGreenlets *greenlets;
    GHashTable *thread_names; /* by the thread's pointer; the texts are held */
    guint named_at_age;
    guint64 tick_ns; /* when it was last looked at */
    gboolean is_seen;
} Target;

typedef struct {
    GSource timer; /* first, so that the two convert */
    EsSource *source;
    EsSubscription *subscription;
    const EsSamplerConsumer *consumer;
    GHashTable *targets; /* by EsProcess */
    guint64 cost_ns;     /* of a tick, on average */
    guint64 ticks;       /* that had a target */
} Sampler;

static const EsFrame *marker_of(EsTaskState state)
{
    g_autofree char *name = g_strdup_printf("[%s]", es_task_state_names[state]);
    return es_marker_frame(name);
}

EsTaskState es_sampled_task_state(const EsStack *stack)
{
    for (EsTaskState state = ES_TASK_READY; stack->depth && state < ES_TASK_STATES; state++)
        if (stack->frames[stack->depth - 1] == marker_of(state))
            return state;
    return ES_TASK_RUNNING;
}

/* One process */

static void hold_name(gpointer pointer, gpointer name, gpointer names)
{
    g_hash_table_insert(names, pointer, (char *)es_text_hold(name));
}

static const char *thread_name(Target *target, const EsThreadState *thread)
{
    EsHeap *heap = target->snapshot->heap;
    if (!thread)
        return es_intern("");
    gpointer key = ES_KEY(thread->pointer);
    if (target->named_at_age != heap->age || !g_hash_table_contains(target->thread_names, key)) {
        g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(found, key, (char *)es_thread_plain_name(heap, thread));
        es_threads_name(heap, thread->interpreter, found);
        if (target->named_at_age != heap->age)
            g_hash_table_remove_all(target->thread_names);
        g_hash_table_foreach(found, hold_name, target->thread_names);
        target->named_at_age = heap->age;
    }
    return g_hash_table_lookup(target->thread_names, key);
}

static void hand_over(const Sampler *sampler, Target *target, const EsTask *task, guint64 time_ns)
{
    guint tid = task->thread ? task->thread->tid : 0;
    gboolean is_on_cpu = task->state == ES_TASK_RUNNING &&
                         es_proc_thread_state(target->snapshot->heap->pid, tid) == 'R';
    g_autoptr(GPtrArray) frames = es_snapshot_frames(target->snapshot, &task->chain);
    if (task->state != ES_TASK_RUNNING)
        g_ptr_array_add(frames, (gpointer)marker_of(task->state));
    EsSampledStack sampled = {
        .process = target->id,
        .tid = tid,
        .thread = thread_name(target, task->thread),
        .opcode = es_intern(""),
        .stack = &(EsStack){(const EsFrame *const *)frames->pdata, frames->len},
        .samples = 1,
        .cpu_ns = is_on_cpu ? time_ns : 0,
        .off_cpu_ns = is_on_cpu ? 0 : time_ns,
    };
    sampler->consumer->take(&sampled, sampler->subscription);
    target->is_seen = TRUE;
}

static guint run_length(guint count)
{
    return count / MAX(READS_PER_TICK, count / LISTED_PER_READ) + 1;
}

/* In the last run, which may be short, this can be past the end; then nothing is read. */
static guint choose_in_run(guint start, guint length)
{
    return start + g_random_int_range(0, (gint32)length);
}

static void sample_tasks(const Sampler *sampler, Target *target, guint64 elapsed_ns)
{
    guint count = es_tasks_list(target->tasks), length = run_length(count);
    g_autoptr(GArray) current = es_addresses_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    if (length > 1)
        es_tasks_current(target->tasks, current);
    for (guint i = 0; i < current->len; i++) {
        guint64 address = es_address_at(current, i);
        g_auto(EsTask) task = {0};
        if (g_hash_table_add(seen, ES_KEY(address)) && es_task_read(target->tasks, address, &task))
            hand_over(sampler, target, &task, elapsed_ns);
    }
    for (guint start = 0; start < count; start += length) {
        guint index = choose_in_run(start, length);
        guint64 address = index < count ? es_tasks_entry(target->tasks, index) : 0;
        g_auto(EsTask) task = {0};
        if (address && g_hash_table_add(seen, ES_KEY(address)) &&
            es_task_read(target->tasks, address, &task))
            hand_over(sampler, target, &task, elapsed_ns * length);
    }
}

static void sample_greenlets(const Sampler *sampler, Target *target, guint64 elapsed_ns)
{
    const GArray *addresses = es_greenlets_list(target->greenlets);
    guint length = run_length(addresses->len);
    g_autoptr(GArray) current = es_addresses_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    if (length > 1)
        es_greenlets_current(target->greenlets, current);
    for (guint i = 0; i < current->len; i++) {
        guint64 address = es_address_at(current, i);
        g_auto(EsTask) greenlet = {0};
        if (g_hash_table_add(seen, ES_KEY(address)) &&
            es_greenlet_read(target->greenlets, address, &greenlet))
            hand_over(sampler, target, &greenlet, elapsed_ns);
    }
    for (guint start = 0; start < addresses->len; start += length) {
        guint index = choose_in_run(start, length);
        guint64 address = index < addresses->len ? es_address_at(addresses, index) : 0;
        g_auto(EsTask) greenlet = {0};
        if (address && g_hash_table_add(seen, ES_KEY(address)) &&
            es_greenlet_read(target->greenlets, address, &greenlet))
            hand_over(sampler, target, &greenlet, elapsed_ns * length);
    }
}

static void sample(gpointer process, gpointer value, gpointer context)
{
    const Sampler *sampler = context;
    Target *target = value;
    guint64 now = es_now_ns(), elapsed_ns = now - target->tick_ns;
    target->tick_ns = now;
    es_snapshot_begin(target->snapshot);
    sample_tasks(sampler, target, elapsed_ns);
    sample_greenlets(sampler, target, elapsed_ns);
    /* What fails because the process is ending is no loss. */
    if (es_heap_is_there(target->snapshot->heap))
        es_snapshot_take_losses(target->snapshot, sampler->source->losses);
}

static void target_free(gpointer data)
{
    Target *target = data;
    g_hash_table_unref(target->thread_names);
    es_greenlets_free(target->greenlets);
    es_tasks_free(target->tasks);
    es_snapshot_free(target->snapshot);
    g_free(target);
}

/* The source */

static guint64 own_cpu_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (guint64)time.tv_sec * ES_SECOND + (guint64)time.tv_nsec;
}

static gboolean tick(GSource *timer, GSourceFunc unused, gpointer no_data)
{
    Sampler *sampler = (Sampler *)timer;
    gint64 began_us = g_get_monotonic_time();
    guint64 before = own_cpu_ns();
    g_hash_table_foreach(sampler->targets, sample, sampler);
    /* A single slow tick, such as a whole search for greenlets, should not hold up the next. */
    guint64 cost_ns = own_cpu_ns() - before;
    cost_ns = MIN(cost_ns, OUTLIER * sampler->cost_ns + ES_MILLISECOND);
    guint earlier = MIN(sampler->ticks, TICKS_AVERAGED - 1);
    sampler->cost_ns = (sampler->cost_ns * earlier + cost_ns) / (earlier + 1);
    sampler->ticks += g_hash_table_size(sampler->targets) > 0;
    guint64 asked_ns =
        ES_SECOND / sampler->consumer->sampling_of(sampler->subscription->config)->frequency;
    guint64 period_ns = CLAMP(sampler->cost_ns * 100 / CPU_PERCENT, asked_ns, LONGEST_PERIOD_NS);
    g_source_set_ready_time(
        timer, began_us + (gint64)(g_random_double_range(0.5, 1.5) * (double)period_ns / 1000));
    return G_SOURCE_CONTINUE;
}

static gboolean check(const EsPlan *plan, const EsNeed *need, const EsInterpreter *interpreter,
                      GError **error)
{
    return es_heap_check(interpreter, error);
}

static gboolean open_sampler(EsSource *source, GError **error)
{
    static GSourceFuncs functions = {.dispatch = tick};
    Sampler *sampler = source->state = g_source_new(&functions, sizeof *sampler);
    sampler->source = source;
    sampler->subscription = source->subscriptions->pdata[0];
    sampler->consumer = sampler->subscription->need->consumer;
    sampler->targets = g_hash_table_new_full(NULL, NULL, NULL, target_free);
    json_object_set_new(sampler->subscription->part->recording->settings, "estimated", json_true());
    g_source_set_ready_time(&sampler->timer, 0);
    g_source_attach(&sampler->timer, NULL);
    return TRUE;
}

static void close_sampler(EsSource *source)
{
    Sampler *sampler = source->state;
    g_hash_table_unref(sampler->targets);
    g_source_destroy(&sampler->timer);
    g_source_unref(&sampler->timer);
}

static gboolean add(EsSource *source, const EsProcess *process, GError **error)
{
    Sampler *sampler = source->state;
    g_autoptr(GError) failure = NULL;
    g_autoptr(EsSnapshot) snapshot =
        es_snapshot_open(process->pid, &process->interpreter, 1, &failure);
    if (!es_follower_is_current(source->follower, process) ||
        !es_proc_check_pid(process->pid, NULL))
        return TRUE;
    if (!snapshot) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    Target target = {process->id,
                     snapshot,
                     es_tasks_new(snapshot),
                     es_greenlets_new(snapshot),
                     g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)es_text_release),
                     .tick_ns = es_now_ns()};
    snapshot = NULL;
    g_hash_table_insert(sampler->targets, (gpointer)process, g_memdup2(&target, sizeof target));
    return TRUE;
}

static gboolean remove_process(EsSource *source, const EsProcess *process)
{
    Sampler *sampler = source->state;
    const Target *target = g_hash_table_lookup(sampler->targets, process);
    gboolean belongs = process->origin != ES_ORIGIN_FORK || (target && target->is_seen);
    g_hash_table_remove(sampler->targets, process);
    es_recording_lose(source->losses, ES_LOSS_UNEXAMINED, es_process_went_unexamined(process));
    return belongs;
}

static void collect(EsSource *source, gboolean last)
{
    Sampler *sampler = source->state;
    if (!last)
        return;
    g_hash_table_foreach(sampler->targets, sample, sampler);
    g_source_destroy(&sampler->timer);
}

const EsSourceType es_task_sampler_source = {
    .check = check,
    .open = open_sampler,
    .close = close_sampler,
    .add = add,
    .remove = remove_process,
    .collect = collect,
};
