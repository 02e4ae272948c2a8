/* gevent resumes a greenlet by its `switch` or `throw`, or by those of a Waiter that holds it. What
 * can be waited for keeps such methods or Waiters in a list, and has a notifier: the callback that
 * goes through that list.
 *
 * Cython publishes the sizes of these types, but not where their fields are. So the structs below
 * are laid over the end of each type, and are believed only if the fields have the right types. */
#include "target/cpython/heap/wakeups.h"

#include <string.h>

#include "target/cpython/heap/objects.h"

#define GREENLET "greenlet.greenlet"
#define LINKABLE "gevent._gevent_c_abstract_linkable.AbstractLinkable"
#define SEMAPHORE "gevent._gevent_c_semaphore.Semaphore"

typedef struct {
    guint64 hub, greenlet, value, exception;
} Waiter;

typedef struct {
    guint64 notifier, links;
    gint32 notifies_all;
} Linkable;

typedef struct {
    guint64 links, exception, notifier, start_event, description, ident;
} Greenlet;

typedef struct {
    guint64 getters, putters, notifier;
    gint64 capacity; /* -1 if there is no limit */
} Queue;

typedef struct {
    guint64 getters, putters, hub, notifier;
} Channel;

gboolean es_callback_read(EsHeap *heap, guint64 address, EsCallback *callback)
{
    const EsType *type = es_type_of(heap, address);
    return strcmp(type->name, "gevent.libev.corecext.callback") == 0 &&
           type->bytes == heap->at.object_bytes + sizeof *callback &&
           es_heap_read(heap, address + heap->at.object_bytes, callback, sizeof *callback);
}

static gboolean expect(EsWakeups *wakeups, gboolean holds)
{
    wakeups->is_whole &= holds;
    return holds;
}

/* FALSE if the object is not of that type. */
static gboolean read_end(EsWakeups *wakeups, guint64 object, const char *type_name, void *fields,
                         gsize size)
{
    const EsType *type = es_type_base(es_type_of(wakeups->heap, object), type_name);
    return type && expect(wakeups, type->bytes > size &&
                                       es_heap_read(wakeups->heap, object + type->bytes - size,
                                                    fields, size));
}

/* Waiters and links */

static void add_greenlet(EsWakeups *wakeups, guint64 object)
{
    if (es_type_base(es_type_of(wakeups->heap, object), GREENLET))
        g_hash_table_add(wakeups->greenlets, ES_KEY(object));
}

static void add_waiter(EsWakeups *wakeups, guint64 object)
{
    Waiter waiter;
    if (read_end(wakeups, object, ES_GEVENT_WAITER, &waiter, sizeof waiter) &&
        expect(wakeups, es_type_base(es_type_of(wakeups->heap, waiter.hub), GREENLET) != NULL))
        add_greenlet(wakeups, waiter.greenlet);
}

static void add_link(EsWakeups *wakeups, guint64 link)
{
    EsCFunction function;
    if (!es_c_function_read(wakeups->heap, link, &function)) {
        add_waiter(wakeups, link);
    } else if (g_str_has_prefix(function.name, "switch") || strcmp(function.name, "throw") == 0) {
        add_greenlet(wakeups, function.self);
        add_waiter(wakeups, function.self);
    }
}

/* Notifiers */

static gboolean is_notifying(EsWakeups *wakeups, guint64 notifier, EsCallback *callback)
{
    return es_callback_read(wakeups->heap, notifier, callback) &&
           es_object_is(wakeups->heap, callback->arguments, "tuple");
}

static guint64 first_argument(EsHeap *heap, guint64 arguments)
{
    return es_object_is(heap, arguments, "tuple") && es_object_field(heap, arguments)
               ? es_heap_word(heap, arguments + heap->at.tuple_items)
               : 0;
}

/* `late` is the list of those who came after the notifier was made, or 0. */
static void add_links(EsWakeups *wakeups, guint64 list, guint64 late, guint64 limit)
{
    EsHeap *heap = wakeups->heap;
    g_autoptr(GArray) links = es_addresses_new();
    expect(wakeups, es_object_is(heap, list, "list") && es_object_items(heap, list, links));
    es_object_items(heap, late, links);
    for (guint i = 0; i < MIN(links->len, limit); i++)
        add_link(wakeups, es_address_at(links, i));
}

/* A semaphore lets in only as many as its counter says, which is its first field of its own. */
static gboolean add_of_linkable(EsWakeups *wakeups, guint64 object)
{
    EsHeap *heap = wakeups->heap;
    Linkable linkable;
    EsCallback callback;
    if (!read_end(wakeups, object, LINKABLE, &linkable, sizeof linkable) ||
        !is_notifying(wakeups, linkable.notifier, &callback))
        return FALSE;
    const EsType *semaphore = es_type_base(es_type_of(heap, object), SEMAPHORE);
    gint32 limit = !semaphore        ? G_MAXINT32
                   : semaphore->base ? es_heap_int(heap, object + semaphore->base->bytes)
                                     : -1;
    if (expect(wakeups, linkable.notifies_all == !semaphore && limit >= 0))
        add_links(wakeups, linkable.links, first_argument(heap, callback.arguments), limit);
    return TRUE;
}

static gboolean add_of_greenlet(EsWakeups *wakeups, guint64 object)
{
    Greenlet greenlet;
    EsCallback callback;
    if (!read_end(wakeups, object, "gevent._gevent_cgreenlet.Greenlet", &greenlet,
                  sizeof greenlet) ||
        !is_notifying(wakeups, greenlet.notifier, &callback))
        return FALSE;
    add_links(wakeups, greenlet.links, 0, G_MAXUINT64);
    return TRUE;
}

/* A channel keeps each putter in a pair, after its item. */
static void add_waiters(EsWakeups *wakeups, guint64 deque, guint64 limit)
{
    EsHeap *heap = wakeups->heap;
    g_autoptr(GArray) waiters = es_addresses_new();
    expect(wakeups, es_deque_items(heap, deque, limit, waiters));
    for (guint i = 0; i < waiters->len; i++) {
        guint64 waiter = es_address_at(waiters, i);
        add_waiter(wakeups, es_object_is(heap, waiter, "tuple")
                                ? es_heap_word(heap, waiter + heap->at.tuple_items + 8)
                                : waiter);
    }
}

/* Each getter makes room for a putter, and each putter has an item for a getter. */
static void add_exchange(EsWakeups *wakeups, guint64 getters, guint64 putters, guint64 items,
                         guint64 room)
{
    add_waiters(wakeups, getters, items + es_object_field(wakeups->heap, putters));
    add_waiters(wakeups, putters, room + es_object_field(wakeups->heap, getters));
}

static gboolean add_of_queue(EsWakeups *wakeups, guint64 object)
{
    EsHeap *heap = wakeups->heap;
    Queue queue;
    EsCallback callback;
    if (!(read_end(wakeups, object, "gevent._gevent_cqueue.SimpleQueue", &queue, sizeof queue) ||
          read_end(wakeups, object, "gevent._gevent_cqueue.Queue", &queue, sizeof queue)) ||
        !is_notifying(wakeups, queue.notifier, &callback))
        return FALSE;
    /* Its items come after its table of methods, its weak references and its hub. */
    guint64 items = es_heap_word(heap, object + heap->at.object_bytes + 3 * sizeof items);
    gint64 count = (gint64)es_object_field(heap, items);
    if (expect(wakeups, count >= 0 && (es_object_is(heap, items, "collections.deque") ||
                                       es_object_is(heap, items, "list"))))
        add_exchange(wakeups, queue.getters, queue.putters, count,
                     queue.capacity < 0 ? G_MAXINT32 : MAX(queue.capacity - count, 0));
    return TRUE;
}

static gboolean add_of_channel(EsWakeups *wakeups, guint64 object)
{
    Channel channel;
    EsCallback callback;
    if (!read_end(wakeups, object, "gevent._gevent_cqueue.Channel", &channel, sizeof channel) ||
        !is_notifying(wakeups, channel.notifier, &callback))
        return FALSE;
    add_exchange(wakeups, channel.getters, channel.putters, 0, 0);
    return TRUE;
}

static gboolean add_notified(EsWakeups *wakeups, guint64 object)
{
    return add_of_linkable(wakeups, object) || add_of_greenlet(wakeups, object) ||
           add_of_queue(wakeups, object) || add_of_channel(wakeups, object);
}

void es_wakeups_add_notified(EsWakeups *wakeups, guint64 object)
{
    add_notified(wakeups, object);
}

void es_wakeups_add_call(EsWakeups *wakeups, guint64 function, guint64 arguments)
{
    EsCFunction called = {0};
    es_c_function_read(wakeups->heap, function, &called);
    if (strcmp(called.name, "_notify_links") == 0 || strcmp(called.name, "_unlock") == 0)
        expect(wakeups, add_notified(wakeups, called.self));
    else if (strcmp(called.name, "_kill") == 0)
        add_greenlet(wakeups, first_argument(wakeups->heap, arguments));
    else
        add_link(wakeups, function);
}
