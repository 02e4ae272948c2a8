/* The memory of a running CPython, read from outside. The files of this folder find its threads,
 * tasks and greenlets there:
 *
 *   heap, layout, objects   words, types, and Python's basic objects
 *   rings, chains, frames   linked lists and stacks, which change while they are read
 *   threads, tasks, awaits, waiters, greenlets, labels   what is made of those
 *   hubs, wakeups           which greenlets gevent could resume
 *
 * The process is never stopped, so any pointer may be stale, and it is not trusted, so any may be
 * false. A read that fails gives 0, which makes every read that builds on it fail too. Each loop
 * has a limit, and a whole snapshot has one on its reads. */
#pragma once

#include "target/cpython/heap/layout.h"
#include "target/cpython/walker.h"
#include "target/interpreter.h"
#include "target/process/memory_cache.h"

typedef struct {
    guint pid;
    EsImage *image;
    guint64 runtime;
    const struct es_layout *walk;
    const EsObjectLayout *objects;
    EsHeapLayout at;
    EsWalker walker; /* for strings and code objects; its source is the open memory */
    EsMemoryCache *recent;
    guint64 effort; /* spent in this snapshot */
    guint pauses;   /* made in it, to let the process move on */

    /* What is slow to find and seldom changes. It is forgotten each second. */
    GHashTable *types, *places; /* see objects.c */
    GHashTable *thread_ids;     /* see threads.c */
    guint64 learned_ns;
    guint age; /* how often that has happened */
} EsHeap;

/* Fails, with the remedy, if the interpreter is of an unknown kind. */
gboolean es_heap_check(const EsInterpreter *interpreter, GError **error);

EsHeap *es_heap_open(guint pid, const EsInterpreter *interpreter, GError **error);
void es_heap_free(EsHeap *heap);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsHeap, es_heap_free)

/* Begins a snapshot. */
void es_heap_begin(EsHeap *heap);

/* Reads are cached. After either call they see the process as it is now. The second is quicker if
 * the reads since the last one are about to be repeated. */
void es_heap_refresh(EsHeap *heap);
void es_heap_renew(EsHeap *heap);

/* Counts work against the snapshot's limit. FALSE once that is reached; all reads then fail. */
gboolean es_heap_spend(EsHeap *heap, guint64 effort);

/* FALSE once the process has ended, or runs another program. */
gboolean es_heap_is_there(const EsHeap *heap);

gboolean es_heap_read(EsHeap *heap, guint64 address, void *into, gsize size);
guint64 es_heap_word(EsHeap *heap, guint64 address);
gint32 es_heap_int(EsHeap *heap, guint64 address);
gint8 es_heap_byte(EsHeap *heap, guint64 address);

/* The object that a slot of a frame refers to. */
guint64 es_heap_slot(EsHeap *heap, guint64 address);

/* Reads through another cache than the heap's own. */
gboolean es_heap_read_through(EsHeap *heap, EsMemoryCache *cache, guint64 address, void *into,
                              gsize size);

/* An empty list of addresses (guint64). */
static inline GArray *es_addresses_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(guint64));
}

static inline guint64 es_address_at(const GArray *addresses, guint index)
{
    return g_array_index(addresses, guint64, index);
}

/* An address as the key of a hash table. */
#define ES_KEY(address) ((gpointer)(guintptr)(address))
