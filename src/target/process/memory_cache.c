#include "target/process/memory_cache.h"

#include <string.h>

#include "target/process/proc.h"

typedef struct {
    guint64 start;
    guint64 generation; /* the block counts only while this is the cache's */
} Slot;

struct EsMemoryCache {
    int memory;
    guint block_bytes, blocks;
    guint64 generation, fetches;
    Slot *slots;
    guint8 *bytes;
};

EsMemoryCache *es_memory_cache_new(int memory, guint block_bytes, guint blocks)
{
    EsMemoryCache cache = {memory,
                           block_bytes,
                           blocks,
                           .generation = 1,
                           .slots = g_new0(Slot, blocks),
                           .bytes = g_malloc_n(blocks, block_bytes)};
    return g_memdup2(&cache, sizeof cache);
}

void es_memory_cache_free(EsMemoryCache *cache)
{
    g_free(cache->slots);
    g_free(cache->bytes);
    g_free(cache);
}

static const guint8 *block_at(EsMemoryCache *cache, guint64 start)
{
    gsize index = start >> __builtin_ctz(cache->block_bytes) & (cache->blocks - 1);
    Slot *slot = &cache->slots[index];
    guint8 *block = cache->bytes + index * cache->block_bytes;
    if (slot->start == start && slot->generation == cache->generation)
        return block;
    /* A null pointer with an offset is common, and not worth a system call. */
    if (!start)
        return NULL;
    cache->fetches++;
    gboolean is_read = es_memory_read(cache->memory, start, block, cache->block_bytes);
    *slot = (Slot){start, is_read ? cache->generation : 0};
    return is_read ? block : NULL;
}

gboolean es_memory_cache_read(EsMemoryCache *cache, guint64 address, void *into, gsize size)
{
    for (gsize done = 0; done < size;) {
        gsize within = (address + done) & (cache->block_bytes - 1);
        gsize part = MIN(size - done, cache->block_bytes - within);
        const guint8 *block = block_at(cache, address + done - within);
        if (!block) {
            memset(into, 0, size);
            return FALSE;
        }
        memcpy((guint8 *)into + done, block + within, part);
        done += part;
    }
    return TRUE;
}

void es_memory_cache_forget(EsMemoryCache *cache)
{
    cache->generation++;
}

guint64 es_memory_cache_fetches(const EsMemoryCache *cache)
{
    return cache->fetches;
}
