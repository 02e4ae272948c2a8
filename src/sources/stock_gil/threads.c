#include "sources/stock_gil/threads.h"

#include <string.h>

#include "base/pool.h"
#include "base/units.h"
#include "sources/thread_snapshot.h"
#include "target/process/proc.h"

/* A thread that has not gone back to sleep this long after it woke has got the GIL. */
#define SETTLED_NS (20 * ES_MILLISECOND)

enum {
    /* A new thread has no name until it has had the GIL, so it is looked for again and again, at
     * intervals that double. After that, it is looked for at each collection that has a row of it.
     */
    NAMING_TICK_MS = 1,
    NAMING_TICKS = 256,
};

/* The latest wait or hold of a thread. */
typedef struct {
    guint64 began_ns, counted_ns;
    gboolean is_open;
} Span;

typedef struct {
    EsGilThread about;
    guint64 thread_pointer;
    gboolean is_named; /* as Python names it, and not just as the kernel does */
    gboolean has_ended;
    guint ticks;
    Span wait, hold;
    EsStack *hold_stack; /* of `hold` */
    EsGilWaits waits;    /* this and the next have not been handed over */
    GArray *holds;       /* EsGilHold */
} Thread;

struct EsGilThreads {
    EsSource *source;
    GHashTable *all;     /* of Thread */
    GHashTable *unnamed; /* those that the timer looks at */
    guint timer;
};

static guint thread_hash(gconstpointer thread)
{
    return ((const EsGilThread *)thread)->tid;
}

static gboolean thread_equal(gconstpointer a, gconstpointer b)
{
    const EsGilThread *first = a, *second = b;
    return first->tid == second->tid && first->process == second->process;
}

static void hold_clear(gpointer hold)
{
    es_stack_free((EsStack *)((EsGilHold *)hold)->stack);
}

static void thread_free(gpointer data)
{
    Thread *thread = data;
    es_text_release(thread->about.name);
    es_stack_free(thread->hold_stack);
    g_clear_pointer(&thread->waits.histogram, g_array_unref);
    g_array_unref(thread->holds);
    g_free(thread);
}

EsGilThreads *es_gil_threads_new(EsSource *source)
{
    EsGilThreads threads = {source,
                            g_hash_table_new_full(thread_hash, thread_equal, thread_free, NULL),
                            g_hash_table_new(NULL, NULL)};
    return g_memdup2(&threads, sizeof threads);
}

void es_gil_threads_free(EsGilThreads *threads)
{
    g_clear_handle_id(&threads->timer, g_source_remove);
    g_hash_table_unref(threads->unnamed);
    g_hash_table_unref(threads->all);
    g_free(threads);
}

static Thread *thread_of(EsGilThreads *threads, guint64 process, guint tid)
{
    Thread *thread = g_hash_table_lookup(threads->all, &(EsGilThread){process, tid});
    if (thread)
        return thread;
    gboolean is_main = tid == es_pid_of(process);
    thread = g_new(Thread, 1);
    *thread =
        (Thread){{process, tid, es_text_hold(es_constant(is_main ? "MainThread" : "[unknown]"))},
                 .is_named = is_main || !tid,
                 .holds = g_array_new(FALSE, FALSE, sizeof(EsGilHold))};
    g_array_set_clear_func(thread->holds, hold_clear);
    g_hash_table_add(threads->all, thread);
    return thread;
}

static gboolean is_of_process(gpointer thread, gpointer same, gpointer process)
{
    return ((const Thread *)thread)->about.process == *(const guint64 *)process;
}

gboolean es_gil_threads_have_seen(const EsGilThreads *threads, guint64 process)
{
    return g_hash_table_find(threads->all, is_of_process, &process) != NULL;
}

/* Names */

static void rename_thread(Thread *thread, const char *name)
{
    if (!name)
        return;
    es_text_release(thread->about.name);
    thread->about.name = es_text_hold(name);
}

static void read_name(const EsGilThreads *threads, Thread *thread)
{
    const EsFollower *follower = threads->source->follower;
    const EsProcess *process =
        g_hash_table_lookup(es_follower_processes(follower), &thread->about.process);
    if (thread->is_named || thread->has_ended || !process || !process->interpreter.image)
        return;
    const char *name = es_snapshot_name(follower, process, thread->thread_pointer);
    /* Once the thread has ended, its thread pointer may be another's. */
    thread->is_named = name && es_proc_thread_state(process->pid, thread->about.tid);
    rename_thread(thread, thread->is_named ? name : NULL);
}

static gboolean try_naming(gpointer data, gpointer same, gpointer threads)
{
    Thread *thread = data;
    thread->ticks++;
    if (!(thread->ticks & (thread->ticks - 1)))
        read_name(threads, thread);
    return thread->is_named || thread->has_ended || thread->ticks == NAMING_TICKS;
}

static gboolean on_timer(gpointer context)
{
    EsGilThreads *threads = context;
    g_hash_table_foreach_remove(threads->unnamed, try_naming, threads);
    if (!g_hash_table_size(threads->unnamed))
        threads->timer = 0;
    return threads->timer != 0;
}

static gboolean hand_over(gpointer data, gpointer same, gpointer context);

void es_gil_threads_meet(EsGilThreads *threads, const struct es_thread_record *record)
{
    Thread *thread = thread_of(threads, record->record.process, record->record.key);
    if (thread->has_ended) { /* its id has been reused */
        hand_over(thread, NULL, threads);
        g_hash_table_remove(threads->all, thread);
        thread = thread_of(threads, record->record.process, record->record.key);
    }
    thread->thread_pointer = record->thread_pointer;
    if (thread->is_named)
        return;
    gsize length = strnlen(record->name, sizeof record->name);
    /* If a process rewrites its title, the kernel's name for its threads can show its arguments. */
    const char *blank = memchr(record->name, ' ', length);
    if (blank && es_follower_hides_arguments(threads->source->follower))
        length = blank - record->name;
    rename_thread(thread, es_intern_if_room(record->name, length));
    read_name(threads, thread);
    if (thread->is_named)
        return;
    g_hash_table_add(threads->unnamed, thread);
    if (!threads->timer)
        threads->timer = g_timeout_add(NAMING_TICK_MS, on_timer, threads);
}

/* Waits and holds */

/* Returns by how much the span has grown. */
static guint64 extend(Span *span, guint64 until_ns)
{
    guint64 added = es_elapsed(span->began_ns + span->counted_ns, until_ns);
    span->counted_ns += added;
    return added;
}

static void close_wait(Thread *thread, gboolean counts)
{
    EsGilWaits *waits = &thread->waits;
    guint64 length = MAX(thread->wait.counted_ns, 1);
    if (thread->wait.is_open && counts) {
        es_histogram_add(&waits->histogram, evalsnoop_bucket(length), 1);
        waits->min_ns = waits->count++ ? MIN(waits->min_ns, length) : length;
        waits->max_ns = MAX(waits->max_ns, length);
    }
    thread->wait.is_open = FALSE;
}

static void count_wait(Thread *thread, guint64 began_ns, guint64 until_ns, gboolean has_ended)
{
    if (began_ns < thread->wait.began_ns)
        return;
    if (began_ns > thread->wait.began_ns) {
        close_wait(thread, TRUE);
        thread->wait = (Span){began_ns, .is_open = TRUE};
    }
    thread->waits.total_ns += extend(&thread->wait, until_ns);
    if (has_ended)
        close_wait(thread, TRUE);
}

void es_gil_threads_add_wait(EsGilThreads *threads, const struct es_wait_record *record)
{
    count_wait(thread_of(threads, record->record.process, record->record.key), record->began_ns,
               record->ended_ns, TRUE);
}

void es_gil_threads_observe(EsGilThreads *threads, const struct es_gil_thread *seen, guint64 now_ns)
{
    Thread *thread = g_hash_table_lookup(threads->all, &(EsGilThread){seen->process, seen->tid});
    if (!thread || seen->phase == ES_NOT_WAITING)
        return;
    if (seen->phase != ES_WAIT_ASLEEP)
        count_wait(thread, seen->began_ns, seen->woken_ns,
                   !seen->is_interrupted && es_elapsed(seen->woken_ns, now_ns) > SETTLED_NS);
    else if (seen->began_ns != thread->wait.began_ns || thread->wait.is_open)
        count_wait(thread, seen->began_ns, now_ns, FALSE);
}

static void queue_hold(Thread *thread, guint64 blocking_ns, gboolean counts)
{
    EsGilHold hold = {es_stack_copy(thread->hold_stack), blocking_ns, counts};
    g_array_append_val(thread->holds, hold);
}

static void close_hold(Thread *thread, guint64 until_ns, gboolean counts)
{
    if (thread->hold.is_open)
        queue_hold(thread, extend(&thread->hold, until_ns), counts);
    thread->hold.is_open = FALSE;
}

void es_gil_threads_add_hold(EsGilThreads *threads, guint64 process, guint tid, guint64 began_ns,
                             guint64 until_ns, const EsStack *stack, gboolean has_ended)
{
    Thread *thread = thread_of(threads, process, tid);
    if (began_ns > thread->hold.began_ns) {
        close_hold(thread, 0, TRUE);
        thread->hold = (Span){began_ns, .is_open = TRUE};
    }
    if (began_ns < thread->hold.began_ns || !thread->hold.is_open)
        return;
    es_stack_free(thread->hold_stack);
    thread->hold_stack = es_stack_copy(stack);
    queue_hold(thread, extend(&thread->hold, until_ns), has_ended);
    thread->hold.is_open = !has_ended;
}

void es_gil_threads_end(EsGilThreads *threads, const struct es_thread_record *record)
{
    Thread *thread = g_hash_table_lookup(
        threads->all, &(EsGilThread){record->record.process, record->record.key});
    if (thread)
        thread->has_ended = TRUE;
}

void es_gil_threads_end_process(EsGilThreads *threads, guint64 process, guint64 held_since_ns,
                                guint64 died_ns)
{
    gboolean is_holder_known = !held_since_ns || died_ns < held_since_ns + ES_LONG_HOLD_NS;
    GHashTableIter each;
    g_hash_table_iter_init(&each, threads->all);
    for (gpointer data; g_hash_table_iter_next(&each, &data, NULL);) {
        Thread *thread = data;
        if (thread->about.process != process)
            continue;
        gboolean was_holder = thread->hold.began_ns == held_since_ns;
        is_holder_known |= was_holder;
        close_wait(thread, TRUE);
        close_hold(thread, was_holder ? died_ns : 0, TRUE);
        thread->has_ended = TRUE;
    }
    if (is_holder_known)
        return;
    es_gil_threads_add_hold(threads, process, 0, held_since_ns, died_ns,
                            &(EsStack){(const EsFrame *[]){es_marker_frame("[killed]")}, 1}, TRUE);
    thread_of(threads, process, 0)->has_ended = TRUE;
}

/* Handing over */

static gboolean hand_over(gpointer data, gpointer same, gpointer context)
{
    Thread *thread = data;
    const EsGilThreads *threads = context;
    EsSubscription *sub = threads->source->subscriptions->pdata[0];
    const EsGilConsumer *consumer = sub->need->consumer;
    gboolean has_waited = thread->waits.total_ns || thread->waits.count;
    if (has_waited || thread->holds->len)
        read_name(threads, thread);
    if (has_waited)
        consumer->take_waits(sub, &thread->about, &thread->waits);
    for (guint i = 0; i < thread->holds->len; i++)
        consumer->take_hold(sub, &thread->about, &g_array_index(thread->holds, EsGilHold, i));
    g_clear_pointer(&thread->waits.histogram, g_array_unref);
    thread->waits = (EsGilWaits){0};
    g_array_set_size(thread->holds, 0);
    /* A holder that was killed is kept for the end of its process, which completes its hold. */
    if (!thread->has_ended || thread->hold.is_open)
        return FALSE;
    g_hash_table_remove(threads->unnamed, thread);
    return TRUE;
}

static void close_all(gpointer thread, gpointer same, gpointer counts)
{
    close_wait(thread, GPOINTER_TO_INT(counts));
    close_hold(thread, 0, GPOINTER_TO_INT(counts));
}

void es_gil_threads_hand_over(EsGilThreads *threads, gboolean last)
{
    const EsSubscription *sub = threads->source->subscriptions->pdata[0];
    /* Under --duty a long wait spans many windows, and must not count once in each. */
    if (last)
        g_hash_table_foreach(threads->all, close_all,
                             GINT_TO_POINTER(!sub->config->duty.period_ns));
    g_hash_table_foreach_remove(threads->all, hand_over, threads);
}
