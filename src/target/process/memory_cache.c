#include "target/process/memory_cache.h"

#include <string.h>
#include <sys/uio.h>

#include "target/process/proc.h"

enum {
    MAX_RENEWED = 32,
};

typedef struct {
    guint64 start;
    guint64 generation; /* the block counts only while this is the cache's */
    guint64 used_in;    /* the generation in which it was last noted in `used` */
} Slot;

struct EsMemoryCache {
    guint pid;
    int memory;
    guint block_bytes, blocks;
    guint64 generation, fetches;
    Slot *slots;
    guint8 *bytes;
    guint used[MAX_RENEWED], used_count; /* the first slots that this generation has read */
};

EsMemoryCache *es_memory_cache_new(guint pid, int memory, guint block_bytes, guint blocks)
{
    EsMemoryCache cache = {pid,
                           memory,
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
    /* A null pointer with an offset is common, and not worth a system call. */
    if (!start)
        return NULL;
    if (slot->used_in != cache->generation && cache->used_count < MAX_RENEWED) {
        slot->used_in = cache->generation;
        cache->used[cache->used_count++] = index;
    }
    if (slot->start == start && slot->generation == cache->generation)
        return block;
    cache->fetches++;
    gboolean is_read = es_memory_read(cache->memory, start, block, cache->block_bytes);
    *slot = (Slot){start, is_read ? cache->generation : 0, slot->used_in};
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
    cache->used_count = 0;
}

/* Whatever this call fails to bring is fetched later, block by block. It goes by the PID, which may
 * by now stand for another program, so callers check afterwards that theirs is still there. */
void es_memory_cache_renew(EsMemoryCache *cache)
{
    struct iovec ours[MAX_RENEWED], theirs[MAX_RENEWED];
    guint count = cache->used_count;
    gsize size = cache->block_bytes;
    es_memory_cache_forget(cache);
    for (guint i = 0; i < count; i++) {
        ours[i] = (struct iovec){cache->bytes + cache->used[i] * size, size};
        theirs[i] = (struct iovec){(void *)cache->slots[cache->used[i]].start, size};
    }
    gssize got = count ? process_vm_readv((pid_t)cache->pid, ours, count, theirs, count, 0) : 0;
    for (guint i = 0; i < count && got >= (gssize)((i + 1) * size); i++)
        cache->slots[cache->used[i]].generation = cache->generation;
    cache->fetches += count;
}

guint64 es_memory_cache_fetches(const EsMemoryCache *cache)
{
    return cache->fetches;
}
