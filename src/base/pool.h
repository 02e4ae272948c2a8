/* Room for the names and frames that targets bring.
 *
 * They are interned, so equal ones are equal pointers. A target can invent them without end, and an
 * ordinary one does so with the names of its threads. So the pool has a limit, and a loader that
 * runs for ever frees what is no longer used, with es_sweep() of recording/stack.h. Whatever keeps
 * such a pointer from one turn of the main loop to the next must be a holder. */
#pragma once

#include <glib.h>

#define ES_POOL_BYTES ((gsize)256 << 20)

/* Interns valid text, however full the pool is. g_intern_string() is only for a few constants: it
 * leaks its whole index each time that grows. */
const char *es_pool_text(const char *text);

/* Interns es_text_valid() of the bytes. NULL if that is new and the pool is full. */
const char *es_name_intern(const char *bytes, gsize size);

/* The same, but it is never freed and needs no holder. A stand-in if the pool is full. */
const char *es_text_intern(const char *bytes, gsize size);

/* Counts the memory of other things that the pool's limit covers. */
void es_pool_count(gssize bytes);
gsize es_pool_bytes(void);
gboolean es_pool_is_full(void);

/* A set of pointers. It may hold any others too, NULL included. */
typedef GHashTable EsInUse;

static inline void es_use(EsInUse *in_use, gconstpointer interned)
{
    g_hash_table_add(in_use, (gpointer)interned);
}

/* `list` calls es_use() for all that `holder` points to. */
typedef void (*EsUseLister)(gconstpointer holder, EsInUse *in_use);
void es_pool_add_holder(gconstpointer holder, EsUseLister list);
void es_pool_remove_holder(gconstpointer holder);

/* The two halves of a sweep. */
EsInUse *es_pool_ask_holders(void);
void es_pool_free_unused(EsInUse *in_use);
