/* A greenlet does not record what it waits for, so the search begins at the hub's loop. That has a
 * queue of callbacks, a list of the watchers whose events have come, and the callback that it is
 * in. Only gevent's default loop is known: libev, wrapped by Cython. */
#include "target/cpython/heap/hubs.h"

#include <string.h>

#include "base/units.h"
#include "target/cpython/heap/wakeups.h"

#define HUB "gevent._gevent_c_greenlet_primitives.SwitchOutGreenletWithLoop"
#define WATCHER "gevent.libev.corecext.watcher"

enum {
    PRIORITIES = 5,
    MAX_QUEUED = 1 << 17,
    QUEUE_ATTEMPTS = 3,
    STACK_WORDS = 512,
    SLEEP_LOCALS = 6,
};

/* libev waits in whole milliseconds, so even an idle loop can be late by this. */
#define TIMER_SLACK_NS ES_MILLISECOND

/* The last fields of gevent's loop. */
typedef struct {
    guint64 libev, callbacks;
    gint32 flags[2];
    double timer_resolution;
} Loop;

/* The first fields of libev's. */
typedef struct {
    double real_time, refreshed_at, monotonic_time, difference;
    guint64 fed;
    gint32 fed_capacity, fed_count;
    guint64 pending[PRIORITIES]; /* arrays of Pending */
    gint32 pending_capacity[PRIORITIES], pending_count[PRIORITIES];
} Libev;

typedef struct {
    guint64 watcher; /* libev's */
    gint32 events;
} Pending;

/* The fields of gevent's watcher after its header, and then the first of libev's, which it holds.
 */
typedef struct {
    guint64 loop, function, arguments, inner, methods;
    guint64 flags;
    gint32 active, pending;
} Watcher;

struct EsHub {
    EsHeap *heap;
    guint64 address;
    guint64 loop; /* 0 unless it is recognised */
    EsWakeups wakeups;
    guint64 next_look_ns;
};

gboolean es_type_is_hub(const EsType *type)
{
    return es_type_base(type, HUB) != NULL;
}

EsHub *es_hub_new(EsHeap *heap, guint64 address)
{
    EsHub hub = {heap, address, .wakeups = {heap, g_hash_table_new(NULL, NULL)}};
    return g_memdup2(&hub, sizeof hub);
}

void es_hub_free(EsHub *hub)
{
    g_hash_table_unref(hub->wakeups.greenlets);
    g_free(hub);
}

/* The loop */

/* Its clocks must agree with each other. Without a monotonic one, it has the real time twice. */
static gboolean is_sound(const Libev *libev)
{
    gboolean holds = libev->difference > 1 &&
                     ABS(libev->real_time - libev->monotonic_time - libev->difference) < 1;
    for (guint i = 0; i < PRIORITIES; i++)
        holds &= libev->pending_count[i] >= 0 &&
                 libev->pending_count[i] <= MIN(libev->pending_capacity[i], MAX_QUEUED);
    return holds;
}

/* The address of the loop, which is the hub's last field; 0 if it is not as we know it. */
static guint64 read_loop(const EsHub *hub, Loop *loop, Libev *libev)
{
    EsHeap *heap = hub->heap;
    const EsType *type = es_type_base(es_type_of(heap, hub->address), HUB);
    guint64 address = type ? es_heap_word(heap, hub->address + type->bytes - sizeof address) : 0;
    type = es_type_base(es_type_of(heap, address), "gevent.libev.corecext.loop");
    gboolean is_known =
        type && es_heap_read(heap, address + type->bytes - sizeof *loop, loop, sizeof *loop) &&
        es_object_is(heap, loop->callbacks, "gevent.libev.corecext.CallbackFIFO") &&
        es_heap_read(heap, loop->libev, libev, sizeof *libev) && is_sound(libev);
    return is_known ? address : 0;
}

/* The queue ends with its head and its tail, of which the tail may be None if there is only one
 * callback. The loop unlinks each that it takes, so if it overtakes us, we never reach the tail. */
static gboolean copy_queue(EsHeap *heap, guint64 queue, GArray *callbacks)
{
    guint64 ends[2];
    es_heap_refresh(heap);
    if (!es_heap_read(heap, queue + es_type_of(heap, queue)->bytes - sizeof ends, ends,
                      sizeof ends))
        return FALSE;
    guint64 address = ends[0], last = es_object_is(heap, ends[1], "NoneType") ? ends[0] : ends[1];
    EsCallback callback;
    for (; callbacks->len < MAX_QUEUED && es_callback_read(heap, address, &callback);
         address = callback.next) {
        g_array_append_val(callbacks, callback);
        if (address == last)
            return TRUE;
    }
    return es_object_is(heap, last, "NoneType");
}

static void add_queued(EsHub *hub, guint64 queue)
{
    g_autoptr(GArray) callbacks = g_array_new(FALSE, FALSE, sizeof(EsCallback));
    gboolean is_whole = FALSE;
    for (guint attempt = 0; attempt < QUEUE_ATTEMPTS && !is_whole; attempt++)
        is_whole = copy_queue(hub->heap, queue, g_array_set_size(callbacks, 0));
    hub->wakeups.is_whole &= is_whole;
    for (guint i = 0; i < callbacks->len; i++) {
        const EsCallback *callback = &g_array_index(callbacks, EsCallback, i);
        es_wakeups_add_call(&hub->wakeups, callback->function, callback->arguments);
    }
}

/* Watchers */

static guint64 inner_offset(const EsHeap *heap)
{
    return heap->at.object_bytes + offsetof(Watcher, active);
}

static gboolean read_watcher(const EsHub *hub, guint64 address, Watcher *watcher)
{
    EsHeap *heap = hub->heap;
    return es_heap_read(heap, address + heap->at.object_bytes, watcher, sizeof *watcher) &&
           watcher->inner == address + inner_offset(heap) && watcher->loop == hub->loop &&
           es_type_base(es_type_of(heap, address), WATCHER);
}

/* Some watchers are libev's or the loop's own, and lie in no such object. */
static void add_pending(EsHub *hub, const Libev *libev)
{
    EsHeap *heap = hub->heap;
    for (guint priority = 0; priority < PRIORITIES; priority++) {
        for (gint32 i = libev->pending_count[priority]; i--;) {
            guint64 inner = es_heap_word(heap, libev->pending[priority] + i * sizeof(Pending));
            Watcher watcher;
            if (read_watcher(hub, inner - inner_offset(heap), &watcher) && watcher.pending)
                es_wakeups_add_call(&hub->wakeups, watcher.function, watcher.arguments);
        }
    }
}

/* Without this, a watcher that we cannot read would pass for one of the loop's own. */
static gboolean knows_watchers(const EsHub *hub, guint64 interpreter)
{
    EsHeap *heap = hub->heap;
    guint64 globals = es_module_globals(heap, interpreter, "gevent.libev.corecext");
    return es_type_at(heap, es_dict_get(heap, globals, "watcher"))->bytes == inner_offset(heap);
}

/* While an event resumes its waiters one by one, its callback has left the queue, and only the
 * hub's C stack points to it. Any word there may be stale, but an object's own fields say whether
 * it is notifying. */
static void add_in_progress(EsHub *hub, const EsMovedStack *stack, guint64 stop)
{
    guint64 words[STACK_WORDS], size = MIN(stop - stack->start, sizeof words);
    guint64 moved = MIN(stack->size, size);
    if ((moved && !es_heap_read(hub->heap, stack->copy, words, moved)) ||
        (moved < size &&
         !es_heap_read(hub->heap, stack->start + moved, (char *)words + moved, size - moved))) {
        hub->wakeups.is_whole = FALSE;
        return;
    }
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < size / sizeof *words; i++) {
        gboolean is_on_stack = words[i] >= stack->start && words[i] < stop;
        if (words[i] > G_MAXUINT16 && words[i] % 16 == 0 && !is_on_stack &&
            g_hash_table_add(seen, ES_KEY(words[i])))
            es_wakeups_add_notified(&hub->wakeups, words[i]);
    }
}

void es_hub_look(EsHub *hub, guint64 interpreter, const EsMovedStack *stack, guint64 stack_stop)
{
    guint64 start = es_now_ns();
    Loop loop;
    Libev libev;
    g_hash_table_remove_all(hub->wakeups.greenlets);
    hub->loop = read_loop(hub, &loop, &libev);
    hub->wakeups.is_whole = hub->loop && knows_watchers(hub, interpreter);
    if (hub->wakeups.is_whole) {
        add_pending(hub, &libev);
        if (stack)
            add_in_progress(hub, stack, stack_stop);
        add_queued(hub, loop.callbacks);
    }
    guint64 end = es_now_ns();
    hub->next_look_ns = end + (end - start);
}

gboolean es_hub_is_due(const EsHub *hub)
{
    return es_now_ns() >= hub->next_look_ns;
}

EsTaskState es_hub_state_of(const EsHub *hub, guint64 greenlet)
{
    if (g_hash_table_contains(hub->wakeups.greenlets, ES_KEY(greenlet)))
        return ES_TASK_READY;
    return hub->wakeups.is_whole ? ES_TASK_AWAITING : ES_TASK_SUSPENDED;
}

/* A busy loop does not look at its timers. A sleep has one as a local variable, or else, if it is
 * for no time, a Waiter that was queued at once. A timer ends with when it is due and its period.
 */
EsTaskState es_hub_state_of_sleeper(const EsHub *hub, guint64 frame, guint64 now_ns)
{
    EsHeap *heap = hub->heap;
    for (guint i = 0; hub->loop && i < SLEEP_LOCALS; i++) {
        guint64 local = es_heap_slot(heap, frame + heap->objects->frame_locals + 8 * i);
        const EsType *type = es_type_of(heap, local);
        Watcher timer;
        double due;
        if (strcmp(type->name, ES_GEVENT_WAITER) == 0)
            return ES_TASK_READY;
        if (strcmp(type->name, "gevent.libev.corecext.timer") != 0 ||
            !read_watcher(hub, local, &timer) ||
            !es_heap_read(heap, local + type->bytes - 2 * sizeof due, &due, sizeof due))
            continue;
        return !timer.active || due * (double)ES_SECOND + (double)TIMER_SLACK_NS < (double)now_ns
                   ? ES_TASK_READY
                   : ES_TASK_AWAITING;
    }
    return ES_TASK_SUSPENDED;
}
