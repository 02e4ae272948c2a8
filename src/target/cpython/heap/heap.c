#include "target/cpython/heap/heap.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "target/process/proc.h"
#include "target/pypy/layout.h"

enum {
    /* An object or a few frames mostly fit in one block, which is then copied in one instant. */
    BLOCK_BYTES = 1024,
    BLOCKS = 256,
    /* The unit is a read from the cache. The limit is enough for a million tasks. */
    FETCH_EFFORT = 32,
    MAX_EFFORT = G_MAXINT32,
};

gboolean es_heap_check(const EsInterpreter *interpreter, GError **error)
{
    const EsImage *image = interpreter->image;
    if (!es_check_not_pypy(image, "show its tasks", error))
        return FALSE;
    if (!image->cpython_runtime && !es_interpreter_is_stock(interpreter))
        return es_fail(error, "`profile --wall` shows where its threads are",
                       "%s is %s, and only the memory of CPython can be read", image->path,
                       image->runtime);
    return (es_layout_of(image, error) && es_heap_layout_of(image, &(EsHeapLayout){0}, error)) ||
           es_add_hint(error, "this works on " ES_KNOWN_LAYOUTS);
}

EsHeap *es_heap_open(guint pid, const EsInterpreter *interpreter, GError **error)
{
    const EsImage *image = interpreter->image;
    int memory = es_heap_check(interpreter, error) ? es_proc_open_memory(pid, O_RDONLY, error) : -1;
    if (memory < 0)
        return NULL;
    const EsLayout *layout = es_layout_of(image, NULL);
    EsHeap *heap = g_new(EsHeap, 1);
    *heap = (EsHeap){
        .pid = pid,
        .image = es_image_ref(image),
        .runtime = image->cpython_runtime + interpreter->bias,
        .walk = &layout->walk,
        .objects = &layout->objects,
        .walker = {.layout = layout, es_memory_read, memory},
        .recent = es_memory_cache_new(pid, memory, BLOCK_BYTES, BLOCKS),
        .types = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .places = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .thread_ids = g_hash_table_new(NULL, NULL),
    };
    es_heap_layout_of(image, &heap->at, NULL);
    return heap;
}

void es_heap_free(EsHeap *heap)
{
    g_hash_table_unref(heap->types);
    g_hash_table_unref(heap->places);
    g_hash_table_unref(heap->thread_ids);
    es_memory_cache_free(heap->recent);
    close(heap->walker.source);
    es_image_unref(heap->image);
    g_free(heap);
}

void es_heap_begin(EsHeap *heap)
{
    heap->effort = heap->pauses = 0;
    es_heap_refresh(heap);
    if (es_now_ns() - heap->learned_ns < ES_SECOND)
        return;
    g_hash_table_remove_all(heap->types);
    g_hash_table_remove_all(heap->places);
    g_hash_table_remove_all(heap->thread_ids);
    heap->learned_ns = es_now_ns();
    heap->age++;
}

void es_heap_refresh(EsHeap *heap)
{
    es_memory_cache_forget(heap->recent);
    heap->walker.walk.objects.end = 0;
}

void es_heap_renew(EsHeap *heap)
{
    guint64 before = es_memory_cache_fetches(heap->recent);
    es_memory_cache_renew(heap->recent);
    heap->effort += FETCH_EFFORT * (es_memory_cache_fetches(heap->recent) - before);
    heap->walker.walk.objects.end = 0;
}

gboolean es_heap_spend(EsHeap *heap, guint64 effort)
{
    return (heap->effort += effort) < MAX_EFFORT;
}

gboolean es_heap_is_there(const EsHeap *heap)
{
    return es_memory_read(heap->walker.source, heap->runtime, &(guint8){0}, 1);
}

gboolean es_heap_read_through(EsHeap *heap, EsMemoryCache *cache, guint64 address, void *into,
                              gsize size)
{
    if (!es_heap_spend(heap, 1)) {
        memset(into, 0, size);
        return FALSE;
    }
    guint64 before = es_memory_cache_fetches(cache);
    gboolean is_read = es_memory_cache_read(cache, address, into, size);
    heap->effort += FETCH_EFFORT * (es_memory_cache_fetches(cache) - before);
    return is_read;
}

gboolean es_heap_read(EsHeap *heap, guint64 address, void *into, gsize size)
{
    return es_heap_read_through(heap, heap->recent, address, into, size);
}

guint64 es_heap_word(EsHeap *heap, guint64 address)
{
    guint64 word;
    es_heap_read(heap, address, &word, sizeof word);
    return word;
}

gint32 es_heap_int(EsHeap *heap, guint64 address)
{
    gint32 number;
    es_heap_read(heap, address, &number, sizeof number);
    return number;
}

gint8 es_heap_byte(EsHeap *heap, guint64 address)
{
    gint8 byte;
    es_heap_read(heap, address, &byte, sizeof byte);
    return byte;
}

guint64 es_heap_slot(EsHeap *heap, guint64 address)
{
    return es_heap_word(heap, address) & ~(guint64)heap->walk->frame_code_tags;
}
