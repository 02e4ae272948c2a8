/* Up to 3.13, asyncio.tasks has a WeakSet of all tasks, and from 3.12 a plain set of those that are
 * in their first, eager step. From 3.14 those sets hold only tasks that are written in Python, and
 * the others are linked in a list for each thread. */
#include "target/cpython/heap/tasks.h"

#include <string.h>

#include "base/units.h"
#include "target/cpython/heap/awaits.h"
#include "target/cpython/heap/objects.h"
#include "target/cpython/heap/rings.h"
#include "target/process/clock.h"

enum {
    /* A task can change only by a whole step of its loop, so fewer passes do than for a thread. */
    AWAIT_PASSES = 3,
    SLEEP_LOCALS = 5,
};

/* A loop waits in whole milliseconds, so even an idle one can be late by this. */
#define TIMER_SLACK_NS ES_MILLISECOND

struct EsTasks {
    EsSnapshot *snapshot;
    EsHeap *heap;
    GArray *weak, *strong; /* the entries: weak references to tasks, and tasks */
    GHashTable *loops;     /* the address of each running loop -> its EsThreadState */
    EsAsyncioOffsets offsets;
    gboolean has_offsets;
    guint sought_at_age; /* the heap's age when the offsets were last looked for */
    gint64 clock_offset_ns;
};

EsTasks *es_tasks_new(EsSnapshot *snapshot)
{
    EsTasks tasks = {snapshot,
                     snapshot->heap,
                     es_addresses_new(),
                     es_addresses_new(),
                     g_hash_table_new(NULL, NULL),
                     .clock_offset_ns =
                         es_clock_offset_ns(snapshot->heap->pid, es_own_clock_offset_ns())};
    return g_memdup2(&tasks, sizeof tasks);
}

void es_tasks_free(EsTasks *tasks)
{
    g_array_unref(tasks->weak);
    g_array_unref(tasks->strong);
    g_hash_table_unref(tasks->loops);
    g_free(tasks);
}

/* Futures and their fields */

static gboolean is_c_future(EsHeap *heap, guint64 object)
{
    const EsType *base = es_type_base(es_type_of(heap, object), "_asyncio.Future");
    return base && base->bytes == (guint64)heap->at.future_bytes;
}

static gboolean is_c_task(EsHeap *heap, guint64 object)
{
    const EsType *base = es_type_base(es_type_of(heap, object), "_asyncio.Task");
    return base && base->bytes == (guint64)heap->at.task_bytes && is_c_future(heap, object);
}

gboolean es_is_future(EsHeap *heap, guint64 object)
{
    return is_c_future(heap, object) || (es_type_base(es_type_of(heap, object), "Future") &&
                                         es_object_attribute(heap, object, "_loop"));
}

gboolean es_is_task(EsHeap *heap, guint64 object)
{
    return is_c_task(heap, object) || es_object_attribute(heap, object, "_coro");
}

/* A field of a task of C, or the attribute of one in Python. None gives 0. */
static guint64 field_of(EsHeap *heap, guint64 task, gint32 offset, const char *name)
{
    if (is_c_task(heap, task))
        return es_heap_word(heap, task + offset);
    guint64 value = es_object_attribute(heap, task, name);
    return es_object_is(heap, value, "NoneType") ? 0 : value;
}

static gboolean is_done(EsHeap *heap, guint64 future)
{
    if (is_c_future(heap, future))
        return es_heap_int(heap, future + heap->at.future_state) != 0;
    /* In Python, a pending future has no state of its own, and takes that of its class. */
    guint64 state = es_object_attribute(heap, future, "_state");
    return es_object_text_is(heap, state, "FINISHED") ||
           es_object_text_is(heap, state, "CANCELLED");
}

void es_future_callbacks(EsHeap *heap, guint64 future, GArray *callbacks)
{
    gboolean is_c = is_c_future(heap, future);
    guint64 first = is_c ? es_heap_word(heap, future + heap->at.future_callback) : 0;
    if (first)
        g_array_append_val(callbacks, first);
    g_autoptr(GArray) pairs = es_addresses_new();
    es_object_items(heap,
                    is_c ? es_heap_word(heap, future + heap->at.future_callbacks)
                         : es_object_attribute(heap, future, "_callbacks"),
                    pairs);
    for (guint i = 0; i < pairs->len; i++) {
        guint64 callback = es_heap_word(heap, es_address_at(pairs, i) + heap->at.tuple_items);
        g_array_append_val(callbacks, callback);
    }
}

const char *es_task_name(EsHeap *heap, guint64 task)
{
    guint64 name = field_of(heap, task, heap->at.task_name, "_name");
    /* From 3.12, a task keeps only its number until someone asks for its name. */
    g_autofree char *number = es_int_text(heap, name);
    g_autofree char *numbered = number ? g_strconcat("Task-", number, NULL) : NULL;
    const char *text =
        numbered ? es_intern_if_room(numbered, strlen(numbered)) : es_object_text(heap, name);
    return text ? text : es_constant("<unknown task>");
}

/* Listing */

static void add_linked(guint64 node, EsMemoryCache *cache, void *context)
{
    EsTasks *tasks = context;
    guint64 task = node - tasks->offsets.task_node;
    g_array_append_val(tasks->strong, task);
}

static void add_list(EsTasks *tasks, guint64 head)
{
    EsRingWalk walk = {head, .visit = add_linked, .context = tasks};
    tasks->snapshot->losses[ES_LOSS_LIST_BROKEN] +=
        !es_ring_walk(tasks->heap, tasks->snapshot->ring_cache, &walk);
}

static gboolean find_offsets(EsTasks *tasks)
{
    EsHeap *heap = tasks->heap;
    if (tasks->has_offsets || tasks->sought_at_age == heap->age)
        return tasks->has_offsets;
    tasks->sought_at_age = heap->age;
    tasks->has_offsets = es_asyncio_offsets_of(heap->pid, heap->image, &heap->at, &tasks->offsets);
    if (tasks->has_offsets)
        heap->at.thread_loop = (gint32)tasks->offsets.thread_loop;
    return tasks->has_offsets;
}

static void add_lists(EsTasks *tasks, guint64 interpreter)
{
    if (!find_offsets(tasks)) {
        tasks->snapshot->losses[ES_LOSS_TASKS_UNKNOWN]++;
        return;
    }
    const GArray *threads = tasks->snapshot->threads;
    for (guint i = 0; i < threads->len; i++) {
        const EsThreadState *thread = &g_array_index(threads, EsThreadState, i);
        if (thread->interpreter == interpreter && thread->tid)
            add_list(tasks, thread->state + tasks->offsets.thread_tasks);
    }
    /* This one has the tasks of threads that have ended. */
    add_list(tasks, interpreter + tasks->offsets.interpreter_tasks);
}

static void add_set(EsTasks *tasks, guint64 set, GArray *entries)
{
    tasks->snapshot->losses[ES_LOSS_LIST_BROKEN] +=
        set && !es_object_items(tasks->heap, set, entries);
}

static void add_registered(EsTasks *tasks, guint64 interpreter, guint64 globals)
{
    EsHeap *heap = tasks->heap;
    guint64 c_task = es_dict_get(heap, globals, "_CTask");
    const EsType *type = es_type_at(heap, c_task);
    if (type->base && !es_heap_layout_fit_asyncio(&heap->at, type->base->bytes, type->bytes)) {
        tasks->snapshot->losses[ES_LOSS_TASKS_UNKNOWN]++;
        return;
    }
    guint64 all = es_dict_get(heap, globals, "_scheduled_tasks");
    all = all ? all : es_dict_get(heap, globals, "_all_tasks");
    add_set(tasks, es_object_attribute(heap, all, "data"), tasks->weak);
    add_set(tasks, es_dict_get(heap, globals, "_eager_tasks"), tasks->strong);
    if (heap->at.lists_tasks && c_task)
        add_lists(tasks, interpreter);
}

static guint64 globals_of(const EsTasks *tasks, guint index)
{
    return es_module_globals(tasks->heap, es_address_at(tasks->snapshot->interpreters, index),
                             "asyncio.tasks");
}

guint es_tasks_list(EsTasks *tasks)
{
    const EsSnapshot *snapshot = tasks->snapshot;
    g_array_set_size(tasks->weak, 0);
    g_array_set_size(tasks->strong, 0);
    g_hash_table_remove_all(tasks->loops);
    es_heap_refresh(tasks->heap);
    for (guint i = 0; i < snapshot->interpreters->len; i++) {
        guint64 globals = globals_of(tasks, i);
        if (globals)
            add_registered(tasks, es_address_at(snapshot->interpreters, i), globals);
    }
    guint count = tasks->weak->len + tasks->strong->len;
    for (guint i = 0; count && i < snapshot->threads->len; i++) {
        EsThreadState *thread = &g_array_index(snapshot->threads, EsThreadState, i);
        guint64 loop = es_thread_loop(tasks->heap, thread);
        if (loop)
            g_hash_table_insert(tasks->loops, ES_KEY(loop), thread);
    }
    return count;
}

guint64 es_tasks_entry(EsTasks *tasks, guint index)
{
    if (index >= tasks->weak->len)
        return es_address_at(tasks->strong, index - tasks->weak->len);
    return es_object_field(tasks->heap, es_address_at(tasks->weak, index));
}

void es_tasks_current(EsTasks *tasks, GArray *addresses)
{
    EsHeap *heap = tasks->heap;
    const EsSnapshot *snapshot = tasks->snapshot;
    g_autoptr(GArray) items = es_addresses_new();
    es_heap_refresh(heap);
    for (guint i = 0; i < snapshot->interpreters->len; i++)
        es_dict_items(heap, es_dict_get(heap, globals_of(tasks, i), "_current_tasks"), items);
    for (guint i = 1; i < items->len; i += 2)
        g_array_append_vals(addresses, &g_array_index(items, guint64, i), 1);
    for (guint i = 0; tasks->has_offsets && i < snapshot->threads->len; i++) {
        guint64 state = g_array_index(snapshot->threads, EsThreadState, i).state;
        guint64 task = es_heap_word(heap, state + tasks->offsets.thread_task);
        if (task)
            g_array_append_val(addresses, task);
    }
}

/* Reading one task */

/* The loop's own record is for programs that do without _asyncio. */
static const EsThreadState *thread_of(const EsTasks *tasks, guint64 loop)
{
    const EsThreadState *found = g_hash_table_lookup(tasks->loops, ES_KEY(loop));
    guint64 pointer =
        found ? 0 : es_int_value(tasks->heap, es_object_attribute(tasks->heap, loop, "_thread_id"));
    const GArray *threads = tasks->snapshot->threads;
    for (guint i = 0; pointer && !found && i < threads->len; i++)
        if (g_array_index(threads, EsThreadState, i).pointer == pointer)
            found = &g_array_index(threads, EsThreadState, i);
    return found;
}

static gboolean is_current(EsTasks *tasks, guint64 task)
{
    g_autoptr(GArray) current = es_addresses_new();
    es_tasks_current(tasks, current);
    for (guint i = 0; i < current->len; i++)
        if (es_address_at(current, i) == task)
            return TRUE;
    return FALSE;
}

/* When a timer is due, in seconds of CLOCK_MONOTONIC; 0 if the object is no timer. uvloop's timer
 * does not publish that field, but has it last, and has no other float. */
static double due_time(EsHeap *heap, guint64 object)
{
    const EsType *type = es_type_of(heap, object);
    guint64 when = 0;
    if (strcmp(type->name, "uvloop.loop.TimerHandle") == 0)
        when = es_heap_word(heap, object + type->bytes - sizeof when);
    else if (strcmp(type->name, "TimerHandle") == 0)
        when = es_object_attribute(heap, object, "_when");
    double seconds = 0;
    if (es_object_is(heap, when, "float"))
        es_heap_read(heap, when + heap->at.object_bytes, &seconds, sizeof seconds);
    return seconds;
}

typedef struct {
    const EsTasks *tasks;
    guint64 task, coroutine;
    guint64 innermost; /* the frame in which the latest pass ended */
} Awaits;

/* A busy loop does not even look at its timers, so the future of a sleep that is over stays
 * pending. The timer is a local variable of asyncio.sleep(). */
static gboolean has_overslept(const Awaits *awaits, const EsChain *chain, guint64 now_ns)
{
    const EsFrame *last = chain->frames->len ? chain->frames->pdata[chain->frames->len - 1] : NULL;
    if (!last || chain->outcome != ES_CHAIN_WHOLE || strcmp(last->name, "sleep") != 0 ||
        !g_str_has_suffix(last->file, "asyncio/tasks.py"))
        return FALSE;
    EsHeap *heap = awaits->tasks->heap;
    for (guint i = 0; i < SLEEP_LOCALS; i++) {
        guint64 slot = awaits->innermost + heap->objects->frame_locals + 8 * i;
        double due = due_time(heap, es_heap_slot(heap, slot));
        if (due > 0)
            return due * (double)ES_SECOND + (double)TIMER_SLACK_NS < (double)now_ns;
    }
    return FALSE;
}

static gboolean pass_over_task(EsHeap *heap, void *source, EsPass *pass)
{
    Awaits *awaits = source;
    if (field_of(heap, awaits->task, heap->at.task_coroutine, "_coro") != awaits->coroutine ||
        !es_pass_over_awaits(heap, awaits->coroutine, pass))
        return FALSE;
    pass->context = field_of(heap, awaits->task, heap->at.task_context, "_context");
    const GArray *frames = pass->frames;
    awaits->innermost =
        frames->len ? g_array_index(frames, EsFrameCopy, frames->len - 1).address : 0;
    return TRUE;
}

/* The state is that of the first look, however long the frames take. To wait for a task to hold
 * still would favour the states that last. */
static gboolean read_once(void *reader, guint64 address, EsTask *task)
{
    EsTasks *tasks = reader;
    EsHeap *heap = tasks->heap;
    const EsHeapLayout *at = &heap->at;
    es_heap_refresh(heap);
    guint64 now_ns = es_kernel_now_ns() + tasks->clock_offset_ns, frame;
    Awaits awaits = {tasks, address, field_of(heap, address, at->task_coroutine, "_coro")};
    if (!awaits.coroutine || is_done(heap, address))
        return FALSE;
    guint64 waiter = field_of(heap, address, at->task_waiter, "_fut_waiter");
    EsCoroutineState state = es_coroutine_state(heap, awaits.coroutine, &frame);
    *task = (EsTask){address, ES_TASK_READY};
    if (state != ES_COROUTINE_RUNNING && waiter && !is_done(heap, waiter))
        *task = (EsTask){address, ES_TASK_AWAITING, .waiter = waiter};
    else if (state == ES_COROUTINE_RUNNING ||
             (state == ES_COROUTINE_FOREIGN && is_current(tasks, address)))
        task->state = ES_TASK_RUNNING;
    task->thread = thread_of(tasks, field_of(heap, address, at->future_loop, "_loop"));

    EsFrameNames *names = tasks->snapshot->names;
    if (state == ES_COROUTINE_RUNNING && task->thread && frame) {
        es_thread_read(heap, names, task->thread, frame, 1, &task->chain);
        task->chain.context = field_of(heap, address, at->task_context, "_context");
        if (task->chain.frames->len)
            return TRUE;
        es_chain_clear(&task->chain);
    }
    es_chain_read(heap, names, &(EsChainReader){pass_over_task, &awaits, AWAIT_PASSES, 1},
                  &task->chain);
    /* The chain says nothing of the state if the task has been run or suspended since. */
    if (state == ES_COROUTINE_RUNNING ||
        es_coroutine_state(heap, awaits.coroutine, &frame) != state ||
        field_of(heap, address, at->task_waiter, "_fut_waiter") != waiter) {
        g_ptr_array_set_size(task->chain.frames, MIN((gint)task->chain.frames->len, 1));
        task->chain.outcome = ES_CHAIN_CHANGING;
    }
    if (task->state == ES_TASK_AWAITING && has_overslept(&awaits, &task->chain, now_ns))
        task->state = ES_TASK_READY;
    return TRUE;
}

gboolean es_task_read(EsTasks *tasks, guint64 address, EsTask *task)
{
    return es_snapshot_read_task(tasks->snapshot, read_once, tasks, address, task);
}
