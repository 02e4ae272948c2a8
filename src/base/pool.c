#include "base/pool.h"

#include <string.h>

#include "base/text.h"

enum {
    OVERHEAD_BYTES = 48, /* of an allocation, and its place in a hash table */
};

static GHashTable *texts;   /* a text -> whether it is kept for ever */
static GHashTable *holders; /* a holder -> its EsUseLister */
static gsize held_bytes;

void es_pool_count(gssize bytes)
{
    held_bytes += bytes + (bytes < 0 ? -OVERHEAD_BYTES : OVERHEAD_BYTES);
}

gsize es_pool_bytes(void)
{
    return held_bytes;
}

gboolean es_pool_is_full(void)
{
    return held_bytes >= ES_POOL_BYTES;
}

/* Our own constants are interned by GLib, and a target's text that equals one becomes that one. */
static const char *find(const char *text)
{
    if (!texts)
        texts = g_hash_table_new(g_str_hash, g_str_equal);
    gpointer known;
    if (g_hash_table_lookup_extended(texts, text, &known, NULL))
        return known;
    return *text ? g_quark_to_string(g_quark_try_string(text)) : g_intern_static_string("");
}

static const char *add(char *text)
{
    es_pool_count((gssize)strlen(text));
    g_hash_table_insert(texts, text, NULL);
    return text;
}

const char *es_pool_text(const char *text)
{
    const char *known = find(text);
    return known ? known : add(g_strdup(text));
}

const char *es_name_intern(const char *bytes, gsize size)
{
    g_autofree char *text = es_text_valid(bytes, size);
    const char *known = find(text);
    return known || es_pool_is_full() ? known : add(g_strdup(text));
}

const char *es_text_intern(const char *bytes, gsize size)
{
    const char *text = es_name_intern(bytes, size);
    if (text && g_hash_table_contains(texts, text))
        g_hash_table_insert(texts, (char *)text, GINT_TO_POINTER(TRUE));
    return text ? text : g_intern_static_string("<too many names>");
}

void es_pool_add_holder(gconstpointer holder, EsUseLister list)
{
    if (!holders)
        holders = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(holders, (gpointer)holder, (gpointer)list);
}

void es_pool_remove_holder(gconstpointer holder)
{
    g_hash_table_remove(holders, holder);
}

static void ask(gpointer holder, gpointer list, gpointer in_use)
{
    ((EsUseLister)list)(holder, in_use);
}

EsInUse *es_pool_ask_holders(void)
{
    EsInUse *in_use = g_hash_table_new(NULL, NULL);
    if (holders)
        g_hash_table_foreach(holders, ask, in_use);
    return in_use;
}

static gboolean free_if_unused(gpointer text, gpointer is_kept, gpointer in_use)
{
    if (is_kept || g_hash_table_contains(in_use, text))
        return FALSE;
    es_pool_count(-(gssize)strlen(text));
    g_free(text);
    return TRUE;
}

void es_pool_free_unused(EsInUse *in_use)
{
    if (texts)
        g_hash_table_foreach_remove(texts, free_if_unused, in_use);
}
