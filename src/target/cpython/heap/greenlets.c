/* Nobody keeps a list of greenlets, so they are sought among all the objects that the collector
 * tracks. It has those in a list for each generation, and adds to the end of each. So after one
 * whole search, it is mostly enough to read the youngest generation and the new ends of the others.
 * A full collection can shuffle them, so the whole search is repeated now and then. */
#include "target/cpython/heap/greenlets.h"

#include <string.h>

#include "base/units.h"
#include "target/cpython/heap/hubs.h"
#include "target/cpython/heap/objects.h"
#include "target/cpython/heap/rings.h"
#include "target/process/clock.h"

enum {
    GENERATIONS = 3,
    GC_HEAD_BYTES = 16,
    MAX_NEW_OBJECTS = 1 << 15,
    MAIN_STATE_WORDS = 64, /* more than that class has in any release */
    SEARCH_ATTEMPTS = 4,
    COLLECTION_PATIENCE_MS = 250,
    SEARCH_REST = 100, /* whole searches are this many times their own length apart */
    /* A greenlet that has switched away stays as it is until it is switched to. */
    SUSPENDED_PASSES = 3,
};

/* The fields of a greenlet object after its header. */
typedef struct {
    guint64 weak_references, dict, state;
} Object;

/* The part of greenlet's C++ class that follows its exception state. */
typedef struct {
    guint64 arguments[2];
    guint64 stack_start; /* 0 unless it is alive; 1 until it first switches away */
    guint64 stack_stop;  /* all ones for a main greenlet */
    guint64 stack_copy, stack_saved, stack_previous;
    guint64 context, top_frame; /* both 0 while it runs */
} State;

struct EsGreenlets {
    EsSnapshot *snapshot;
    EsHeap *heap;
    GHashTable *known;
    GArray *addresses;         /* those of `known` */
    GHashTable *ends;          /* the head of a generation -> its last node at the latest look */
    GHashTable *hubs;          /* the address of each of gevent's -> EsHub */
    GHashTable *hub_of_thread; /* EsThreadState -> the address of its hub, in this snapshot */
    GHashTable *mains;         /* each main greenlet -> greenlet's record of its thread, or 0 */
    gint64 clock_offset_ns;
    guint64 next_search_ns;
    guint pruned_at_age;
};

EsGreenlets *es_greenlets_new(EsSnapshot *snapshot)
{
    EsGreenlets greenlets = {snapshot,
                             snapshot->heap,
                             g_hash_table_new(NULL, NULL),
                             es_addresses_new(),
                             g_hash_table_new(NULL, NULL),
                             g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)es_hub_free),
                             g_hash_table_new(NULL, NULL),
                             g_hash_table_new(NULL, NULL),
                             es_clock_offset_ns(snapshot->heap->pid, es_own_clock_offset_ns())};
    return g_memdup2(&greenlets, sizeof greenlets);
}

void es_greenlets_free(EsGreenlets *greenlets)
{
    g_hash_table_unref(greenlets->known);
    g_array_unref(greenlets->addresses);
    g_hash_table_unref(greenlets->ends);
    g_hash_table_unref(greenlets->hubs);
    g_hash_table_unref(greenlets->hub_of_thread);
    g_hash_table_unref(greenlets->mains);
    g_free(greenlets);
}

static const EsType *greenlet_type(const EsType *type)
{
    return es_type_base(type, "greenlet.greenlet");
}

static gboolean read_state(EsHeap *heap, guint64 address, State *state)
{
    Object object;
    if (!greenlet_type(es_type_of(heap, address)) ||
        !es_heap_read(heap, address + heap->at.object_bytes, &object, sizeof object))
        return FALSE;
    /* After its table of methods, the class has a pointer back to the object from release 3.1 on,
     * and then a pointer to an exception state and one such state. */
    guint64 at = object.state + 8;
    at += es_heap_word(heap, at) == address ? 8 : 0;
    return es_heap_read(heap, at + 8 + heap->at.exception_state_bytes, state, sizeof *state);
}

static gboolean is_main(EsHeap *heap, guint64 address)
{
    State state;
    return read_state(heap, address, &state) && state.stack_stop == G_MAXUINT64;
}

static gboolean is_running(const State *state)
{
    return state->stack_start && !state->top_frame && !state->stack_saved;
}

/* The C library keeps a thread's own data just above its stack, except for the first thread, whose
 * stack lies above all else. */
static const EsThreadState *thread_of_stack(const EsSnapshot *snapshot, guint64 address)
{
    const EsThreadState *above = NULL, *first = NULL;
    for (guint i = 0; i < snapshot->threads->len; i++) {
        const EsThreadState *thread = &g_array_index(snapshot->threads, EsThreadState, i);
        if (thread->tid == snapshot->heap->pid)
            first = thread;
        if (thread->tid && thread->pointer > address &&
            (!above || thread->pointer < above->pointer))
            above = thread;
    }
    return above ? above : first;
}

/* An address on its thread's stack; 1 or 0 if it has none yet. */
static guint64 place_on_stack(const State *state)
{
    return !state->stack_start || state->stack_stop == G_MAXUINT64 ? state->stack_start
                                                                   : state->stack_stop;
}

/* Finding them */

static void consider(guint64 node, EsMemoryCache *cache, void *context)
{
    EsGreenlets *greenlets = context;
    EsHeap *heap = greenlets->heap;
    guint64 object = node + GC_HEAD_BYTES, type;
    es_heap_read_through(heap, cache, object + heap->walk->object_type, &type, sizeof type);
    if (!greenlet_type(es_type_at(heap, type)))
        return;
    if (g_hash_table_add(greenlets->known, ES_KEY(object))) {
        g_array_append_val(greenlets->addresses, object);
        if (greenlet_type(es_type_at(heap, type))->address == type && is_main(heap, object))
            g_hash_table_insert(greenlets->mains, ES_KEY(object), NULL);
    }
    if (es_type_is_hub(es_type_at(heap, type)) &&
        !g_hash_table_contains(greenlets->hubs, ES_KEY(object)))
        g_hash_table_insert(greenlets->hubs, ES_KEY(object), es_hub_new(heap, object));
}

static gboolean search_generation(EsGreenlets *greenlets, guint64 head, gboolean is_youngest,
                                  gboolean is_whole)
{
    EsRingWalk walk = {head, .visit = consider, .context = greenlets};
    if (!is_whole) {
        walk.is_backward = TRUE;
        walk.limit = MAX_NEW_OBJECTS;
        /* In the youngest generation, an address is reused too soon to mark a place. */
        walk.stop = is_youngest ? 0 : (guintptr)g_hash_table_lookup(greenlets->ends, ES_KEY(head));
    }
    guint64 end = es_heap_word(greenlets->heap, head + 8);
    if (!es_ring_walk(greenlets->heap, greenlets->snapshot->ring_cache, &walk))
        return FALSE;
    g_hash_table_insert(greenlets->ends, ES_KEY(head), ES_KEY(end));
    return TRUE;
}

static gboolean is_collecting(EsHeap *heap, guint64 collector)
{
    es_heap_refresh(heap);
    return es_heap_int(heap, collector + heap->at.gc_collecting) != 0;
}

/* Objects only ever move to an older generation, so the youngest is read first. During a collection
 * some are in no generation at all. */
static gboolean search(EsGreenlets *greenlets, guint64 collector, gboolean is_whole)
{
    const EsHeapLayout *at = &greenlets->heap->at;
    gboolean is_sound = !is_collecting(greenlets->heap, collector);
    for (guint i = 0; i <= GENERATIONS && (is_sound || is_whole); i++) {
        guint64 head =
            collector + (i < GENERATIONS ? at->gc_generations + i * at->gc_generation_bytes
                                         : (guint)at->gc_permanent);
        is_sound &= search_generation(greenlets, head, i == 0, is_whole);
    }
    return is_sound;
}

static gboolean search_whole(EsGreenlets *greenlets, guint64 collector)
{
    for (guint attempt = 0, waited_ms = 0; attempt < SEARCH_ATTEMPTS; attempt++) {
        for (; waited_ms < COLLECTION_PATIENCE_MS && is_collecting(greenlets->heap, collector);
             waited_ms++)
            g_usleep(1000);
        if (search(greenlets, collector, TRUE))
            return TRUE;
    }
    return FALSE;
}

/* Whether the interpreter has imported a greenlet package that we can read. */
static gboolean has_greenlets(EsGreenlets *greenlets, guint64 interpreter)
{
    EsHeap *heap = greenlets->heap;
    guint64 globals = es_module_globals(heap, interpreter, "greenlet");
    const EsType *type = greenlet_type(es_type_at(heap, es_dict_get(heap, globals, "greenlet")));
    if (!type)
        return FALSE;
    gboolean is_known =
        heap->at.gc_generations && type->bytes == heap->at.object_bytes + sizeof(Object);
    greenlets->snapshot->losses[ES_LOSS_GREENLETS_UNKNOWN] += !is_known;
    return is_known;
}

/* One that has not begun is kept, since no later search may come across it. */
static void forget_ended(EsGreenlets *greenlets)
{
    GArray *addresses = greenlets->addresses;
    for (guint i = addresses->len; i--;) {
        guint64 address = es_address_at(addresses, i);
        State state;
        if (read_state(greenlets->heap, address, &state) &&
            (state.stack_start || !state.stack_stop))
            continue;
        g_hash_table_remove(greenlets->known, ES_KEY(address));
        g_hash_table_remove(greenlets->hubs, ES_KEY(address));
        g_hash_table_remove(greenlets->mains, ES_KEY(address));
        g_array_remove_index_fast(addresses, i);
    }
}

static void place_hubs(EsGreenlets *greenlets)
{
    EsHeap *heap = greenlets->heap;
    GHashTableIter iterator;
    g_hash_table_remove_all(greenlets->hub_of_thread);
    g_hash_table_iter_init(&iterator, greenlets->hubs);
    for (gpointer hub; g_hash_table_iter_next(&iterator, &hub, NULL);) {
        State state;
        if (!es_type_is_hub(es_type_of(heap, (guintptr)hub)) ||
            !read_state(heap, (guintptr)hub, &state) || !state.stack_start)
            continue;
        const EsThreadState *thread = thread_of_stack(greenlets->snapshot, state.stack_stop);
        if (thread)
            g_hash_table_insert(greenlets->hub_of_thread, (gpointer)thread, hub);
    }
}

const GArray *es_greenlets_list(EsGreenlets *greenlets)
{
    EsHeap *heap = greenlets->heap;
    EsSnapshot *snapshot = greenlets->snapshot;
    es_heap_refresh(heap);
    if (greenlets->pruned_at_age != heap->age)
        forget_ended(greenlets);
    greenlets->pruned_at_age = heap->age;
    guint64 start = es_now_ns();
    gboolean is_due = start >= greenlets->next_search_ns;
    for (guint i = 0; i < snapshot->interpreters->len; i++) {
        guint64 interpreter = es_address_at(snapshot->interpreters, i);
        if (!has_greenlets(greenlets, interpreter))
            continue;
        guint64 collector = interpreter + heap->at.interpreter_gc;
        if (!is_due) {
            search(greenlets, collector, FALSE); /* what it misses now, the next one finds */
            continue;
        }
        snapshot->losses[ES_LOSS_LIST_BROKEN] += !search_whole(greenlets, collector);
        greenlets->next_search_ns = start + SEARCH_REST * (es_now_ns() - start);
    }
    place_hubs(greenlets);
    return greenlets->addresses;
}

/* Reading one */

typedef struct {
    guint64 address;
    guint64 innermost; /* the frame from which the latest pass began */
} Suspended;

static gboolean pass_over_greenlet(EsHeap *heap, void *source, EsPass *pass)
{
    Suspended *greenlet = source;
    State state;
    if (!read_state(heap, greenlet->address, &state))
        return FALSE;
    pass->context = state.context;
    if (!state.top_frame)
        return state.stack_saved != 0;
    guint offset = heap->at.frame_object_frame;
    EsMovedStack moved = {state.stack_start, state.stack_saved, state.stack_copy};
    EsCallStack stack = {offset ? es_heap_word(heap, state.top_frame + offset) : state.top_frame,
                         .moved = &moved};
    greenlet->innermost = stack.frame;
    return es_object_is(heap, state.top_frame, "frame") && es_pass_over_calls(heap, &stack, pass);
}

static EsHub *look_at_hub(EsGreenlets *greenlets, const EsThreadState *thread)
{
    gpointer address = g_hash_table_lookup(greenlets->hub_of_thread, thread);
    EsHub *hub = g_hash_table_lookup(greenlets->hubs, address);
    State state;
    if (!hub || !es_hub_is_due(hub))
        return hub;
    if (!read_state(greenlets->heap, (guintptr)address, &state))
        return NULL;
    EsMovedStack moved = {state.stack_start, state.stack_saved, state.stack_copy};
    es_hub_look(hub, thread->interpreter, state.top_frame ? &moved : NULL, state.stack_stop);
    es_heap_refresh(greenlets->heap);
    return hub;
}

/* One that has not begun belongs to no thread, until a hub has queued its start. */
static gboolean read_new(EsGreenlets *greenlets, guint64 address, EsTask *task)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, greenlets->hub_of_thread);
    for (gpointer thread; g_hash_table_iter_next(&iterator, &thread, NULL);) {
        const EsHub *hub = look_at_hub(greenlets, thread);
        if (hub && es_hub_state_of(hub, address) == ES_TASK_READY) {
            *task = (EsTask){address, ES_TASK_READY, thread,
                             .chain = {ES_CHAIN_WHOLE, g_ptr_array_new(),
                                       g_array_new(FALSE, FALSE, sizeof(guint32))}};
            return TRUE;
        }
    }
    return FALSE;
}

static gboolean is_asleep(const EsChain *chain)
{
    const EsFrame *last = chain->frames->len ? chain->frames->pdata[chain->frames->len - 1] : NULL;
    return last && chain->outcome == ES_CHAIN_WHOLE && strcmp(last->name, "sleep") == 0 &&
           g_str_has_suffix(last->file, "gevent/hub.py");
}

/* As for a task, the state is that of the first look. */
static gboolean read_once(void *reader, guint64 address, EsTask *task)
{
    EsGreenlets *greenlets = reader;
    EsHeap *heap = greenlets->heap;
    const EsSnapshot *snapshot = greenlets->snapshot;
    State before, after;
    es_heap_refresh(heap);
    if (!read_state(heap, address, &before))
        return FALSE;
    if (!before.stack_start)
        return !before.stack_stop && read_new(greenlets, address, task);
    if (place_on_stack(&before) == 1)
        return FALSE;
    const EsThreadState *thread = thread_of_stack(snapshot, place_on_stack(&before));
    const EsHub *hub =
        es_type_is_hub(es_type_of(heap, address)) ? NULL : look_at_hub(greenlets, thread);
    /* That may have taken a while, so the look at the greenlet that counts comes after it. */
    if (!read_state(heap, address, &before) || !before.stack_start)
        return FALSE;
    guint64 now_ns = es_kernel_now_ns() + greenlets->clock_offset_ns;
    Suspended suspended = {address};
    *task = (EsTask){address,
                     is_running(&before) ? ES_TASK_RUNNING
                     : hub               ? es_hub_state_of(hub, address)
                                         : ES_TASK_SUSPENDED,
                     thread};
    if (is_running(&before) && task->thread)
        es_thread_read(heap, snapshot->names, task->thread, 0, 1, &task->chain);
    else
        es_chain_read(heap, snapshot->names,
                      &(EsChainReader){pass_over_greenlet, &suspended, SUSPENDED_PASSES, 1},
                      &task->chain);
    if (hub && suspended.innermost && is_asleep(&task->chain)) {
        EsTaskState state = es_hub_state_of_sleeper(hub, suspended.innermost, now_ns);
        /* One that is being killed is ready before its time. */
        if (task->state != ES_TASK_READY)
            task->state = state;
    }
    /* If it has switched since, what was read may be the stack of another. */
    es_heap_refresh(heap);
    if (!read_state(heap, address, &after) || is_running(&after) != is_running(&before) ||
        after.stack_start != before.stack_start) {
        if (is_running(&before))
            g_ptr_array_set_size(task->chain.frames, 0);
        if (is_running(&before) || task->chain.outcome != ES_CHAIN_WHOLE)
            task->chain.outcome = ES_CHAIN_CHANGING;
        task->chain.context = 0;
    }
    return TRUE;
}

gboolean es_greenlet_read(EsGreenlets *greenlets, guint64 address, EsTask *task)
{
    return es_snapshot_read_task(greenlets->snapshot, read_once, greenlets, address, task);
}

const char *es_greenlet_name(EsHeap *heap, guint64 greenlet)
{
    const char *name = es_object_text(heap, es_object_attribute(heap, greenlet, "name"));
    if (!name && is_main(heap, greenlet))
        return es_constant("main");
    return name ? name : es_type_short_name(es_type_of(heap, greenlet));
}

/* Those that run */

/* greenlet's record of a thread begins with its main greenlet and its current one. The main one
 * points to that record, from a place that differs between releases. */
static guint64 find_thread_record(EsHeap *heap, guint64 main_greenlet)
{
    guint64 state =
        es_heap_word(heap, main_greenlet + heap->at.object_bytes + offsetof(Object, state));
    for (guint64 i = 0; i < MAIN_STATE_WORDS; i++) {
        guint64 record = es_heap_word(heap, state + 8 * i);
        if (record && es_heap_word(heap, record) == main_greenlet &&
            greenlet_type(es_type_of(heap, es_heap_word(heap, record + 8))))
            return record;
    }
    return 0;
}

void es_greenlets_current(EsGreenlets *greenlets, GArray *addresses)
{
    EsHeap *heap = greenlets->heap;
    GHashTableIter iterator;
    es_heap_refresh(heap);
    /* A look at a hub can outlast a greenlet's turn, so it must not come between this and the read.
     */
    g_hash_table_iter_init(&iterator, greenlets->hub_of_thread);
    for (gpointer thread; g_hash_table_iter_next(&iterator, &thread, NULL);)
        look_at_hub(greenlets, thread);
    g_hash_table_iter_init(&iterator, greenlets->mains);
    for (gpointer key, value; g_hash_table_iter_next(&iterator, &key, &value);) {
        guint64 record = (guintptr)value;
        if (!record || es_heap_word(heap, record) != (guintptr)key)
            record = find_thread_record(heap, (guintptr)key);
        g_hash_table_iter_replace(&iterator, ES_KEY(record));
        guint64 current = record ? es_heap_word(heap, record + 8) : 0;
        if (current)
            g_array_append_val(addresses, current);
    }
}
