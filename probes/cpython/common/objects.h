/* Reading objects without calling on them. Nothing here runs code of the program, allocates, or
 * changes a reference count, so it is safe inside any hook. */
#pragma once

#include "layout.h"

typedef void destructor(struct object *object);
typedef int visitor(struct object *object, void *context);
typedef struct object *method_function(struct object *self, void *second, void *third);

struct method {
    const char *name;
    method_function *function;
    int flags;
    const char *doc;
};

struct attribute {
    const char *name;
    struct object *(*get)(struct object *self, void *closure);
    void *set, *doc, *closure;
};

/* What follows the header of a type. It is the same in every version. */
struct slots {
    const char *name;
    intptr_t basic_size, item_size;
    destructor *dealloc;
    intptr_t vectorcall_offset;
    void *before_flags[13];
    unsigned long flags;
    const char *doc;
    int (*traverse)(struct object *object, visitor *visit, void *context);
    void *before_next[4];
    struct object *(*next)(struct object *self);
    struct method *methods;
    void *members;
    struct attribute *attributes;
    struct object *base, *dict;
    void *descriptor_get, *before_free[5], *free;
    int (*is_gc)(struct object *object);
    void *before_del[5];
    destructor *del;
    unsigned version;
    destructor *finalize;
};

enum {
    TYPE_HAS_MANAGED_DICT = 1 << 4,
    TYPE_HAS_PREHEADER = 1 << 3 | TYPE_HAS_MANAGED_DICT,
    TYPE_IS_HEAP = 1 << 9,
    TYPE_HAS_GC = 1 << 14,
    TYPE_IS_INT = 1 << 24,
    TYPE_IS_TEXT = 1 << 28,
    TYPE_IS_DICT = 1 << 29,
};
#define TYPE_IS_TYPE (1UL << 31)

static inline size_t header_bytes(void)
{
    return layout.object_type + sizeof(void *);
}

static inline struct object *type_of(const void *object)
{
    return FIELD(struct object *, object, layout.object_type);
}

/* Of a string, a dictionary, or an object that varies in size. */
static inline size_t length_of(const void *object)
{
    return FIELD(size_t, object, header_bytes());
}

static inline struct slots *slots_of(const void *type)
{
    return &FIELD(struct slots, type, header_bytes() + sizeof(size_t));
}

static inline bool has_flag(const void *object, unsigned long flag)
{
    return slots_of(type_of(object))->flags & flag;
}

static inline struct object *object_at(const void *base, size_t offset)
{
    return FIELD(struct object *, base, offset);
}

static inline struct object *tuple_item(const struct object *tuple, size_t index)
{
    return object_at(tuple, layout.tuple_items + index * sizeof(void *));
}

static inline const uint8_t *data_of(const struct object *bytes)
{
    return (const uint8_t *)bytes + layout.bytes_data;
}

#pragma GCC visibility push(hidden)

/* Empty unless the object, which may be NULL, is a str. */
struct evalsnoop_text text_of(const struct object *object);
bool text_starts_with(struct evalsnoop_text text, const char *ascii);
bool text_is(struct evalsnoop_text text, const char *ascii);
bool texts_are_equal(struct evalsnoop_text one, struct evalsnoop_text other);

static inline struct evalsnoop_text text_at(const void *base, size_t offset)
{
    return text_of(object_at(base, offset));
}

bool is_subtype(const struct object *type, const struct object *base);

/* With no GIL, what an object refers to stays only while its own lock is held. This never waits
 * for that lock, since the calling thread may have it already. With a GIL it always succeeds. */
bool object_try_lock(const struct object *object);
void object_unlock(const struct object *object);
bool object_is_locked_by_caller(const struct object *object);

/* Calls the visitor for each entry, until it returns false. The dictionary may be NULL. This waits
 * for another thread's lock, though not for ever; so do not hold it through object_try_lock(). */
typedef bool entry_visitor(struct object *key, struct object *value, void *context);
void entries_visit(const struct object *dictionary, entry_visitor *visit, void *context);

/* The value under a key that is a str, or NULL. The dictionary may be NULL. */
struct object *entry_of(const struct object *dictionary, const char *key);

/* The same, but it looks first where the key was found last time. `hint` may start at 0. */
struct object *entry_near(const struct object *dictionary, const char *key, intptr_t *hint);

/* An attribute that is stored in the instance itself, or NULL. */
struct object *attribute_of(const struct object *instance, const char *name);

#pragma GCC visibility pop
