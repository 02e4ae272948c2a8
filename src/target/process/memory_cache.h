/* Reads a process's memory by aligned blocks and keeps them, since a system call costs about the
 * same for a block as for a word. What it returns is as old as the block. */
#pragma once

#include <glib.h>

typedef struct EsMemoryCache EsMemoryCache;

/* `memory` is from es_proc_open_memory(), and must outlive the cache. Both sizes are powers of two,
 * and a block is no larger than a page. */
EsMemoryCache *es_memory_cache_new(guint pid, int memory, guint block_bytes, guint blocks);
void es_memory_cache_free(EsMemoryCache *cache);

/* If it fails, it fills `into` with zeros. */
gboolean es_memory_cache_read(EsMemoryCache *cache, guint64 address, void *into, gsize size);

/* Makes later reads go to the process again. */
void es_memory_cache_forget(EsMemoryCache *cache);

/* The same, for a reader that will now go over the same ground again: the blocks that were read
 * since the last such call are fetched anew, all in one system call. */
void es_memory_cache_renew(EsMemoryCache *cache);

/* How many blocks it has asked the kernel for. */
guint64 es_memory_cache_fetches(const EsMemoryCache *cache);
