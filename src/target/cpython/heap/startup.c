#include "target/cpython/heap/startup.h"

#include <string.h>

#include "target/cpython/heap/objects.h"

enum {
    MAX_INTERPRETERS = 1024,
    MAX_WORDS = 64,
    MAX_VALUE_BYTES = 128 << 10, /* the kernel's limit */
};

static EsHeap *open_heap(guint pid)
{
    EsInterpreter interpreter;
    EsHeap *heap = es_interpreter_find(pid, &interpreter, NULL) && interpreter.image
                       ? es_heap_open(pid, &interpreter, NULL)
                       : NULL;
    if (heap)
        es_heap_begin(heap);
    return heap;
}

/* A global of a module in the main interpreter, which is the last in the list. */
static guint64 find_global(EsHeap *heap, const char *module, const char *name)
{
    guint64 last = 0, at = es_heap_word(heap, heap->runtime + heap->walk->runtime_interpreters);
    for (guint i = 0; at && i < MAX_INTERPRETERS; i++) {
        last = at;
        at = es_heap_word(heap, at + heap->walk->interpreter_next);
    }
    return es_dict_get(heap, es_module_globals(heap, last, module), name);
}

GStrv es_startup_words(guint pid)
{
    g_autoptr(EsHeap) heap = open_heap(pid);
    if (!heap)
        return NULL;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autoptr(GArray) items = es_addresses_new();
    if (!es_object_items(heap, find_global(heap, "sys", "orig_argv"), items)) {
        if (!es_object_items(heap, find_global(heap, "sys", "argv"), items))
            return NULL;
        g_strv_builder_add(words, "python");
        g_array_set_size(items, MIN(items->len, 1));
    }
    for (guint i = 0; i < MIN(items->len, MAX_WORDS); i++) {
        const char *word = es_object_text(heap, es_address_at(items, i));
        if (!word)
            break;
        g_strv_builder_add(words, word);
    }
    return g_strv_builder_end(words);
}

/* The contents of a bytes object follow its size and its hash. */
static char *read_bytes(EsHeap *heap, guint64 object, gsize limit)
{
    guint64 size = es_object_field(heap, object);
    if (size > limit || !es_object_is(heap, object, "bytes"))
        return NULL;
    g_autofree char *text = g_malloc0(size + 1);
    return es_heap_read(heap, object + heap->at.object_bytes + 2 * sizeof(guint64), text, size)
               ? g_steal_pointer(&text)
               : NULL;
}

char *es_startup_variable(guint pid, const char *name)
{
    g_autoptr(EsHeap) heap = open_heap(pid);
    g_autoptr(GArray) items = es_addresses_new();
    if (heap)
        es_dict_items(heap, find_global(heap, "posix", "environ"), items);
    for (guint i = 0; i < items->len; i += 2) {
        g_autofree char *key = read_bytes(heap, es_address_at(items, i), strlen(name));
        if (g_strcmp0(key, name) == 0)
            return read_bytes(heap, es_address_at(items, i + 1), MAX_VALUE_BYTES);
    }
    return NULL;
}
