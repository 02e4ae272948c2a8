/* Numbers interned things from 1, in the order in which they are first seen. */
#pragma once

#include <glib.h>

typedef struct {
    GHashTable *numbers;
    GPtrArray *items; /* item number n is at n - 1 */
} EsNumbering;

static inline EsNumbering es_numbering_new(void)
{
    return (EsNumbering){g_hash_table_new(NULL, NULL), g_ptr_array_new()};
}

static inline void es_numbering_clear(EsNumbering *numbering)
{
    g_hash_table_unref(numbering->numbers);
    g_ptr_array_unref(numbering->items);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EsNumbering, es_numbering_clear)

static inline guint es_number(EsNumbering *numbering, gconstpointer item)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbering->numbers, item));
    if (!number) {
        g_ptr_array_add(numbering->items, (gpointer)item);
        number = numbering->items->len;
        g_hash_table_insert(numbering->numbers, (gpointer)item, GUINT_TO_POINTER(number));
    }
    return number;
}
