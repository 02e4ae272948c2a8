/* A context keeps its variables in a tree, by their hashes. Only the name of the variable is known
 * here, so the whole tree is searched. Its nodes never change, but each set() frees some. */
#include "target/cpython/heap/labels.h"

#include <string.h>

#include "base/pool.h"
#include "target/cpython/heap/objects.h"

enum {
    MAX_SLOTS = 1 << 16,
    ARRAY_NODE_CHILDREN = 32,
    ATTEMPTS = 8,
};

static const char *shortened(const char *text)
{
    if (g_utf8_strlen(text, -1) <= ES_MAX_LABEL_CHARACTERS)
        return es_intern_if_room(text, strlen(text));
    g_autofree char *start = g_utf8_substring(text, 0, ES_MAX_LABEL_CHARACTERS);
    g_autofree char *cut = g_strconcat(start, "…", NULL);
    return es_intern_if_room(cut, strlen(cut));
}

static const char *show_value(EsHeap *heap, guint64 value)
{
    const char *text = es_object_text(heap, value);
    g_autofree char *other =
        text || es_object_is(heap, value, "bool") ? NULL : es_int_text(heap, value);
    if (!text && !other)
        other = g_strdup_printf("<%s>", es_type_short_name(es_type_of(heap, value)));
    return shortened(text ? text : other);
}

/* NULL if the tree is not as it should be. */
static const char *search_tree(EsHeap *heap, guint64 root, const char *name)
{
    const char *label = es_intern("");
    g_autoptr(GArray) nodes = g_array_append_val(es_addresses_new(), root);
    for (guint n = 0, slots = 0; n < nodes->len; n++) {
        guint64 node = es_address_at(nodes, n), fields = node + heap->at.object_bytes;
        gboolean is_array = es_object_is(heap, node, "hamt_array_node");
        if (!is_array && !es_object_is(heap, node, "hamt_bitmap_node") &&
            !es_object_is(heap, node, "hamt_collision_node"))
            return NULL;
        /* The other two kinds have a size, a hash or a bitmap, and then keys and values in turn.
         * A value that has no key is a further node. */
        guint64 count = is_array ? ARRAY_NODE_CHILDREN : es_heap_word(heap, fields) / 2;
        for (guint64 i = 0; i < count; i++) {
            guint64 key = is_array ? 0 : es_heap_word(heap, fields + 16 + 16 * i);
            guint64 value = es_heap_word(heap, is_array ? fields + 8 * i : fields + 24 + 16 * i);
            if (++slots == MAX_SLOTS)
                return NULL;
            if (!key && value)
                g_array_append_val(nodes, value);
            if (!key ||
                g_strcmp0(es_object_text(heap, es_object_attribute(heap, key, "name")), name))
                continue;
            const char *shown = show_value(heap, value);
            if (!shown)
                return NULL;
            label = *label && label != shown ? es_constant("<several variables>") : shown;
        }
    }
    return label;
}

static const char *read_label(EsHeap *heap, guint64 context, const char *name)
{
    es_heap_refresh(heap);
    guint64 variables = es_heap_word(heap, context + heap->at.context_variables);
    return es_object_is(heap, variables, "hamt")
               ? search_tree(heap, es_object_field(heap, variables), name)
               : NULL;
}

const char *es_label_in(EsHeap *heap, guint64 context, const char *name)
{
    if (!context)
        return es_intern("");
    const char *earlier = NULL;
    for (guint i = 0; i < ATTEMPTS; i++) {
        const char *label = read_label(heap, context, name);
        if (label && label == earlier)
            return label;
        earlier = label;
    }
    return es_constant("<unreadable>");
}
