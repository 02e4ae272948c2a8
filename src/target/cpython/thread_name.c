/* A thread's outermost frame runs Thread._bootstrap(self), so its first local variable is the
 * Thread object. This looks up `_name` among the attributes of that object. */
#include "target/cpython/thread_name.h"

enum {
    MAX_ATTRIBUTES = 256,
    INT_DIGIT_BITS = 30,
};

/* 0 if it cannot be read, which makes every read that builds on it fail too. */
static guint64 word_at(const EsWalker *walker, guint64 address)
{
    guint64 word;
    return walker->read(walker->source, address, &word, sizeof word) ? word : 0;
}

typedef struct {
    guint64 keys;
    guint64 values; /* 0 if each value is in the entry of its key */
} Attributes;

static Attributes find_attributes(const EsWalker *walker, guint64 object)
{
    const EsObjectLayout *layout = &walker->layout->objects;
    guint64 type = word_at(walker, object + walker->layout->walk.object_type);
    guint64 dict = word_at(walker, layout->dict_before
                                       ? object - layout->dict_before
                                       : object + word_at(walker, type + layout->type_dict_offset));
    if (dict && !(dict & 1))
        return (Attributes){word_at(walker, dict + layout->dict_keys),
                            word_at(walker, dict + layout->dict_values)};
    guint64 values = layout->values_before   ? word_at(walker, object - layout->values_before)
                     : layout->values_inline ? object + layout->values_inline
                                             : dict + 1;
    return (Attributes){word_at(walker, type + layout->type_shared_keys), values};
}

static guint64 index_bytes(const EsWalker *walker, guint64 keys)
{
    const EsObjectLayout *layout = &walker->layout->objects;
    if (!layout->keys_slots)
        return 1ULL << (word_at(walker, keys + layout->keys_log2_index_bytes) & 63);
    guint64 slots = word_at(walker, keys + layout->keys_slots);
    return slots > G_MAXUINT8 ? 2 * slots : slots;
}

static guint64 attribute(EsWalker *walker, guint64 object, const char *name)
{
    const EsObjectLayout *layout = &walker->layout->objects;
    Attributes found = find_attributes(walker, object);
    guint64 count = word_at(walker, found.keys + layout->keys_count);
    guint64 end = found.keys + layout->keys_indices + index_bytes(walker, found.keys);
    for (guint64 i = 0; i < MIN(count, MAX_ATTRIBUTES); i++) {
        end += layout->entry_bytes;
        if (es_walker_text_is(walker, word_at(walker, end - 16), name))
            return word_at(walker,
                           found.values ? found.values + layout->values_items + 8 * i : end - 8);
    }
    return 0;
}

/* Under gevent, a Thread is a greenlet, and its ident is not that of the thread that it runs on. */
static gboolean is_real_thread(EsWalker *walker, guint64 thread)
{
    guint64 ident = attribute(walker, thread, "_ident");
    guint64 digits = word_at(walker, ident + walker->layout->objects.int_digits);
    return es_is_thread((digits >> 32 << INT_DIGIT_BITS) | (guint32)digits,
                        walker->walk.thread_pointer);
}

static const char *name_of_self(EsWalker *walker, guint64 frame)
{
    const EsLayout *layout = walker->layout;
    guint64 self = frame ? word_at(walker, frame + layout->objects.frame_locals) : 0;
    self &= ~(guint64)layout->walk.frame_code_tags;
    if (!self || !is_real_thread(walker, self))
        return NULL;
    return es_walker_text(walker, attribute(walker, self, "_name"), NULL);
}

const char *es_thread_name(EsWalker *walker, guint64 root)
{
    const char *name = name_of_self(walker, root);
    return name ? name : name_of_self(walker, es_walker_first_root(walker));
}
