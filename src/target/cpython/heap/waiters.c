/* A task knows the future that it awaits, but a future does not know which tasks it stands for. The
 * link goes the other way: gather() and its like add a callback to each of those tasks, which
 * completes their own future. So this starts at each task, and follows asyncio's callbacks from one
 * future to the next, until it comes to those that tasks await. */
#include "target/cpython/heap/waiters.h"

#include "target/cpython/heap/objects.h"

enum {
    MAX_RELAYS = 1 << 16,
    MAX_WAITS = 1 << 23,
    SEARCHES_PER_REFRESH = 32, /* the tasks of one gather() share all that is read for them */
};

typedef struct {
    EsHeap *heap;
    GHashTable *indexes;  /* the address of a task -> 1 + its index */
    GHashTable *awaiting; /* the address of a future -> a GSList of the indexes of tasks */
    GArray *waits;

    /* Of the search from one task */
    guint awaited;
    GArray *futures;     /* that its end may complete, itself first */
    GHashTable *visited; /* those futures, and the indexes of the waiters that were found */
} Search;

static void add_wait(Search *search, guint waiter)
{
    if (search->waits->len < MAX_WAITS && g_hash_table_add(search->visited, ES_KEY(waiter)))
        g_array_append_vals(search->waits, &(EsWait){waiter, search->awaited}, 1);
}

static void add_future(Search *search, guint64 object)
{
    if (search->futures->len < MAX_RELAYS && es_is_future(search->heap, object) &&
        !es_is_task(search->heap, object) && g_hash_table_add(search->visited, ES_KEY(object)))
        g_array_append_val(search->futures, object);
}

static gboolean is_from(EsHeap *heap, guint64 function, const char *module)
{
    return es_object_is(heap, function, "function") &&
           es_object_text_is(heap, es_heap_word(heap, function + heap->at.function_module), module);
}

/* A program's own callbacks are left alone: that one holds a future does not say what it does. */
static void follow_callback(Search *search, guint64 callback)
{
    EsHeap *heap = search->heap;
    g_autoptr(GArray) held = es_addresses_new();
    if (is_from(heap, callback, "asyncio.tasks")) {
        es_object_items(heap, es_heap_word(heap, callback + heap->at.function_closure), held);
        for (guint i = 0; i < held->len; i++)
            add_future(search, es_object_field(heap, es_address_at(held, i)));
    } else if (es_object_is(heap, callback, "functools.partial") &&
               is_from(heap, es_object_attribute(heap, callback, "func"), "asyncio.tasks")) {
        es_object_items(heap, es_object_attribute(heap, callback, "args"), held);
        for (guint i = 0; i < held->len; i++)
            add_future(search, es_address_at(held, i));
    } else if (es_object_is(heap, callback, "method") &&
               is_from(heap, es_object_attribute(heap, callback, "__func__"),
                       "asyncio.taskgroups")) {
        guint64 group = es_object_attribute(heap, callback, "__self__");
        guint64 parent = es_object_attribute(heap, group, "_parent_task");
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(search->indexes, ES_KEY(parent)));
        if (number)
            add_wait(search, number - 1);
    }
}

static void search_from(Search *search, guint64 task)
{
    g_hash_table_remove_all(search->visited);
    g_array_append_val(g_array_set_size(search->futures, 0), task);
    if (search->awaited % SEARCHES_PER_REFRESH == 0)
        es_heap_refresh(search->heap);
    for (guint i = 0; i < search->futures->len; i++) {
        guint64 future = es_address_at(search->futures, i);
        for (const GSList *at = g_hash_table_lookup(search->awaiting, ES_KEY(future));
             at && es_heap_spend(search->heap, 1); at = at->next)
            add_wait(search, GPOINTER_TO_UINT(at->data));
        g_autoptr(GArray) callbacks = es_addresses_new();
        es_future_callbacks(search->heap, future, callbacks);
        for (guint c = 0; c < callbacks->len; c++)
            follow_callback(search, es_address_at(callbacks, c));
    }
}

GArray *es_waits_among(EsHeap *heap, const GArray *tasks)
{
    g_autoptr(GHashTable) indexes = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) awaiting =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_slist_free);
    g_autoptr(GArray) futures = es_addresses_new();
    for (guint i = 0; i < tasks->len; i++) {
        const EsTask *task = &g_array_index(tasks, EsTask, i);
        g_hash_table_insert(indexes, ES_KEY(task->address), ES_KEY(i + 1));
        gpointer others = NULL;
        g_hash_table_steal_extended(awaiting, ES_KEY(task->waiter), NULL, &others);
        g_hash_table_insert(awaiting, ES_KEY(task->waiter), g_slist_prepend(others, ES_KEY(i)));
    }
    Search search = {heap,
                     indexes,
                     awaiting,
                     g_array_new(FALSE, FALSE, sizeof(EsWait)),
                     .futures = futures,
                     .visited = visited};
    for (; search.awaited < tasks->len; search.awaited++)
        search_from(&search, g_array_index(tasks, EsTask, search.awaited).address);
    return search.waits;
}
