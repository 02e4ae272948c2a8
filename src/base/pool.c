#include "base/pool.h"

#include <string.h>

#include "base/text.h"

enum {
    OVERHEAD_BYTES = 48, /* of an allocation, and its entry in a hash table */
};

static GHashTable *texts;
/* An address -> how often it is held. The count cannot be stored beside the text, because a table
 * also holds constants and other texts that were not allocated here. */
static GHashTable *holds;
static gsize used_bytes;

__attribute__((constructor)) static void create_pool(void)
{
    texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    holds = g_hash_table_new(NULL, NULL);
    es_constant("");
}

void es_pool_count(gssize bytes)
{
    used_bytes += bytes + (bytes < 0 ? -OVERHEAD_BYTES : OVERHEAD_BYTES);
}

gsize es_pool_bytes(void)
{
    return used_bytes;
}

gboolean es_pool_is_full(void)
{
    return used_bytes >= ES_POOL_BYTES;
}

const char *es_intern(const char *text)
{
    const char *known = g_hash_table_lookup(texts, text);
    if (!known) {
        known = g_strdup(text);
        g_hash_table_add(texts, (char *)known);
        es_pool_count((gssize)strlen(text));
    }
    return known;
}

const char *es_constant(const char *text)
{
    return es_text_hold(es_intern(text));
}

const char *es_intern_if_room(const char *bytes, gsize size)
{
    g_autofree char *text = es_text_valid(bytes, size);
    return es_pool_is_full() ? g_hash_table_lookup(texts, text) : es_intern(text);
}

const char *es_intern_for_ever(const char *bytes, gsize size)
{
    const char *text = es_intern_if_room(bytes, size);
    return text ? es_text_hold(text) : es_constant("<too many names>");
}

const char *es_text_hold(const char *text)
{
    gsize count = GPOINTER_TO_SIZE(g_hash_table_lookup(holds, text));
    if (text)
        g_hash_table_insert(holds, (char *)text, GSIZE_TO_POINTER(count + 1));
    return text;
}

void es_text_release(const char *text)
{
    gsize count = GPOINTER_TO_SIZE(g_hash_table_lookup(holds, text));
    g_warn_if_fail(count || !text);
    if (count > 1)
        g_hash_table_insert(holds, (char *)text, GSIZE_TO_POINTER(count - 1));
    else
        g_hash_table_remove(holds, text);
}

static gboolean drop_unless_held(gpointer text, gpointer same, gpointer unused)
{
    if (g_hash_table_contains(holds, text))
        return FALSE;
    es_pool_count(-(gssize)strlen(text));
    return TRUE;
}

void es_pool_sweep(void)
{
    g_hash_table_foreach_remove(texts, drop_unless_held, NULL);
}
