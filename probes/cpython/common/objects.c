#include "objects.h"

#include <string.h>

#include "../../runtime/base/system.h"

enum {
    MUTEX_OFFSET = 10,
    LOCK_ATTEMPTS = 5,
};

struct evalsnoop_text text_of(const struct object *object)
{
    if (!object || !has_flag(object, TYPE_IS_TEXT))
        return evalsnoop_string(NULL);
    uint32_t state = FIELD(uint32_t, object, layout.text_state);
    const void *data = (const char *)object + layout.text_compact_data;
    if (!(state & layout.text_compact_mask))
        data = *(const void *const *)data;
    else if (state & layout.text_ascii_mask)
        data = (const char *)object + layout.text_ascii_data;
    return (struct evalsnoop_text){data, data ? length_of(object) : 0,
                                   (int)(state >> layout.text_kind_shift & 7)};
}

static uint32_t code_point(struct evalsnoop_text text, size_t index)
{
    if (text.width == 4)
        return ((const uint32_t *)text.data)[index];
    return text.width == 2 ? ((const uint16_t *)text.data)[index]
                           : ((const uint8_t *)text.data)[index];
}

bool text_starts_with(struct evalsnoop_text text, const char *ascii)
{
    size_t i = 0;
    while (ascii[i] && i < text.length && code_point(text, i) == (uint32_t)ascii[i])
        i++;
    return !ascii[i];
}

bool text_is(struct evalsnoop_text text, const char *ascii)
{
    return text_starts_with(text, ascii) && text.length == strlen(ascii);
}

bool texts_are_equal(struct evalsnoop_text one, struct evalsnoop_text other)
{
    return one.length == other.length && one.width == other.width &&
           (!one.length || memcmp(one.data, other.data, one.length * (size_t)one.width) == 0);
}

bool is_subtype(const struct object *type, const struct object *base)
{
    while (type && type != base)
        type = slots_of(type)->base;
    return type != NULL;
}

bool object_try_lock(const struct object *object)
{
    return !layout.is_free_threaded ||
           __atomic_compare_exchange_n(&FIELD(uint8_t, object, MUTEX_OFFSET), &(uint8_t){0}, 1,
                                       false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

void object_unlock(const struct object *object)
{
    if (layout.is_free_threaded)
        cpython.PyMutex_Unlock(&FIELD(uint8_t, object, MUTEX_OFFSET));
}

/* A look-up by key could run code of the program, so this goes through all entries. A lock that
 * stays taken is the calling thread's own, and then no other thread changes the dictionary. */
struct object *entry_near(const struct object *dictionary, const char *key, intptr_t *hint)
{
    if (!dictionary || !has_flag(dictionary, TYPE_IS_DICT))
        return NULL;
    bool is_locked = object_try_lock(dictionary);
    for (int i = 0; !is_locked && i < LOCK_ATTEMPTS; i++) {
        evalsnoop_nap();
        is_locked = object_try_lock(dictionary);
    }
    intptr_t position = *hint;
    struct object *name, *value, *found = NULL;
    if (position && cpython.PyDict_Next(dictionary, &position, &name, &value))
        found = text_is(text_of(name), key) ? value : NULL;
    for (position = 0; !found;) {
        *hint = position;
        if (!cpython.PyDict_Next(dictionary, &position, &name, &value))
            break;
        found = text_is(text_of(name), key) ? value : NULL;
    }
    if (is_locked)
        object_unlock(dictionary);
    return found;
}

struct object *entry_of(const struct object *dictionary, const char *key)
{
    return entry_near(dictionary, key, &(intptr_t){0});
}

/* From 3.11, an instance has no dictionary until one is asked for. Its values are in an array, in
 * the order of the keys that its type keeps. */
static struct object *shared_attribute(const struct object *type, const char *values,
                                       const char *name)
{
    const char *keys = FIELD(const char *, type, layout.type_shared_keys);
    if (!keys || !values)
        return NULL;
    struct object *const *entries =
        &FIELD(struct object *, keys,
               layout.keys_indices + (1U << FIELD(uint8_t, keys, layout.keys_log2_index_bytes)));
    for (size_t i = 0; i < FIELD(size_t, keys, layout.keys_count); i++)
        if (text_is(text_of(entries[2 * i]), name))
            return object_at(values, layout.values_items + i * sizeof(void *));
    return NULL;
}

struct object *attribute_of(const struct object *instance, const char *name)
{
    const struct object *type = type_of(instance);
    const char *start = (const char *)instance;
    if (layout.type_dict_offset) {
        intptr_t offset = FIELD(intptr_t, type, layout.type_dict_offset);
        return offset > 0 ? entry_of(object_at(instance, (size_t)offset), name) : NULL;
    }
    if (!has_flag(instance, TYPE_HAS_MANAGED_DICT))
        return NULL;
    /* In 3.12, that word is odd if it points at the values instead. */
    const char *dictionary = *(const char *const *)(start - layout.dict_before);
    if (dictionary && !((uintptr_t)dictionary & 1))
        return entry_of((const struct object *)dictionary, name);
    if (layout.values_before)
        return shared_attribute(type, *(const char *const *)(start - layout.values_before), name);
    if (!layout.values_inline)
        return dictionary ? shared_attribute(type, dictionary + 1, name) : NULL;
    bool is_plain = (size_t)slots_of(type)->basic_size == layout.values_inline;
    return is_plain ? shared_attribute(type, start + layout.values_inline, name) : NULL;
}
