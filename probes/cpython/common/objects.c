#include "objects.h"

#include <string.h>

#include "../../runtime/base/system.h"

enum {
    MUTEX_OFFSET = 10,
    LOCK_ATTEMPTS = 1000, /* a nap apart */
    SECTION_IS_INACTIVE = 1,
    SECTION_HAS_TWO = 2,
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

/* A section is the link to the one around it, and then one or two mutexes. Its flags are in the
 * pointer to it. */
bool object_is_locked_by_caller(const struct object *object)
{
    const void *state = cpython.current_thread();
    uintptr_t mutex = (uintptr_t)object + MUTEX_OFFSET;
    for (uintptr_t link = state ? FIELD(uintptr_t, state, layout.thread_section) : 0;
         link && !(link & SECTION_IS_INACTIVE);) {
        const uintptr_t *section = (const uintptr_t *)(link & ~(uintptr_t)SECTION_HAS_TWO);
        if (section[1] == mutex || (link & SECTION_HAS_TWO && section[2] == mutex))
            return true;
        link = section[0];
    }
    return false;
}

/* Begins at `position`, and leaves it just after the last entry visited. */
static void visit_from(const struct object *dictionary, intptr_t *position, entry_visitor *visit,
                       void *context)
{
    if (!dictionary || !has_flag(dictionary, TYPE_IS_DICT))
        return;
    bool is_locked = object_try_lock(dictionary);
    bool is_held = is_locked || object_is_locked_by_caller(dictionary);
    for (int i = 0; !is_held && i < LOCK_ATTEMPTS; i++) {
        evalsnoop_nap();
        is_held = is_locked = object_try_lock(dictionary);
    }
    struct object *key, *value;
    while (is_held && cpython.PyDict_Next(dictionary, position, &key, &value) &&
           visit(key, value, context))
        continue;
    if (is_locked)
        object_unlock(dictionary);
}

void entries_visit(const struct object *dictionary, entry_visitor *visit, void *context)
{
    visit_from(dictionary, &(intptr_t){0}, visit, context);
}

struct look_up {
    const char *key;
    struct object *value;
};

static bool compare_key(struct object *key, struct object *value, void *context)
{
    struct look_up *look_up = context;
    look_up->value = text_is(text_of(key), look_up->key) ? value : NULL;
    return !look_up->value;
}

/* A look-up by key could run code of the program, so this goes through all entries. */
struct object *entry_of(const struct object *dictionary, const char *key)
{
    struct look_up look_up = {key, NULL};
    entries_visit(dictionary, compare_key, &look_up);
    return look_up.value;
}

struct object *entry_near(const struct object *dictionary, const char *key, intptr_t *hint)
{
    struct look_up look_up = {key, NULL};
    intptr_t position = *hint;
    visit_from(dictionary, &position, compare_key, &look_up);
    if (!look_up.value && *hint) {
        position = 0;
        visit_from(dictionary, &position, compare_key, &look_up);
    }
    *hint = look_up.value ? position - 1 : 0;
    return look_up.value;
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
