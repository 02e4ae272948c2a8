/* The process unlinks nodes while we walk, and soon uses their memory for others, at the far end of
 * the list or in another one. So a step counts only if the node that it reaches points back. If it
 * does not, the walk retreats to a node that is still where it was, and goes on from there. */
#include "target/cpython/heap/rings.h"

enum {
    MAX_NODES = 1 << 26,
    MAX_RETREATS = 1024,
    TRAIL = 4096,   /* how far the walk can retreat, short of beginning again */
    LINK_FLAGS = 3, /* the collector keeps flags in the low bits of its pointers */
    CACHED_PAGES = 4096,
};

typedef struct {
    EsHeap *heap;
    EsMemoryCache *cache;
    const EsRingWalk *walk;
    guint64 trail[TRAIL]; /* the latest nodes, by their depth modulo TRAIL */
    guint depth, oldest;
} Cursor;

EsMemoryCache *es_ring_cache_new(const EsHeap *heap)
{
    return es_memory_cache_new(heap->pid, heap->walker.source, ES_PAGE_BYTES, CACHED_PAGES);
}

static guint64 neighbour(const Cursor *cursor, guint64 node, gboolean onward)
{
    guint64 link;
    es_heap_read_through(cursor->heap, cursor->cache,
                         node + (onward == cursor->walk->is_backward ? sizeof link : 0), &link,
                         sizeof link);
    return link & ~(guint64)LINK_FLAGS;
}

static gboolean follows(const Cursor *cursor, guint64 earlier, guint64 later)
{
    return later && neighbour(cursor, earlier, TRUE) == later &&
           neighbour(cursor, later, FALSE) == earlier;
}

static void retreat(Cursor *cursor)
{
    es_memory_cache_forget(cursor->cache);
    const guint64 *trail = cursor->trail;
    while (cursor->depth > cursor->oldest &&
           !follows(cursor, trail[(cursor->depth - 1) % TRAIL], trail[cursor->depth % TRAIL]))
        cursor->depth--;
    if (cursor->depth == cursor->oldest) {
        cursor->depth = cursor->oldest = 0;
        cursor->trail[0] = cursor->walk->head;
    }
}

gboolean es_ring_walk(EsHeap *heap, EsMemoryCache *cache, const EsRingWalk *walk)
{
    Cursor cursor = {heap, cache, walk, {walk->head}};
    guint64 landmark = 0;
    es_memory_cache_forget(cache);
    for (guint retreats = 0; retreats < MAX_RETREATS && cursor.depth < MAX_NODES;) {
        guint64 node = cursor.trail[cursor.depth % TRAIL], next = neighbour(&cursor, node, TRUE);
        if (!follows(&cursor, node, next)) {
            retreat(&cursor);
            retreats++;
            landmark = 0;
            continue;
        }
        if (next == walk->head || next == walk->stop ||
            (walk->limit && cursor.depth == walk->limit))
            return TRUE;
        /* The collector moves whole lists, so we may be going round another. The landmark moves on
         * at each power of two, which finds any loop (Brent's algorithm). */
        if (next == landmark)
            return FALSE;
        if (!(cursor.depth & (cursor.depth + 1)))
            landmark = next;
        cursor.trail[++cursor.depth % TRAIL] = next;
        cursor.oldest += cursor.depth - cursor.oldest == TRAIL;
        walk->visit(next, cache, walk->context);
    }
    return FALSE;
}
