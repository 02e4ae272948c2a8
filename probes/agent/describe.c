/* The names must equal those that probes/cpython gives, so that recordings from the two providers
 * can be compared. */
#include "describe.h"

#include <string.h>

#include "frames.h"

struct evalsnoop_text text_of(const struct object *object)
{
    if (!object || !(object->type->flags & TYPE_IS_TEXT))
        return evalsnoop_string(NULL);
    uint32_t state = FIELD(uint32_t, object, layout.text_state);
    const void *data = (const char *)object + layout.text_compact_data;
    if (!(state & layout.text_compact_mask))
        data = *(const void *const *)data;
    else if (state & layout.text_ascii_mask)
        data = (const char *)object + layout.text_ascii_data;
    return (struct evalsnoop_text){data, data ? (size_t)object->size : 0,
                                   (int)(state >> layout.text_kind_shift & 7)};
}

static struct evalsnoop_text text_at(const void *base, uint32_t offset)
{
    return text_of(FIELD(const struct object *, base, offset));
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

static bool are_equal(struct evalsnoop_text one, struct evalsnoop_text other)
{
    return one.length == other.length && one.width == other.width &&
           (!one.length || memcmp(one.data, other.data, one.length * (size_t)one.width) == 0);
}

static const void *function_in(const void *frame)
{
    return untagged(frame, layout.frame_function);
}

/* dataclasses, namedtuple and attrs compile a method from text, and then rename its function but
 * not its code. So the name is found through a frame that runs the code. Nested code can be shared
 * by functions of many names, so it keeps its own, except for that of dataclasses. */
static void name_generated(const void *code, struct evalsnoop_description *description)
{
    static const char dataclass[] = "__create_fn__.";
    const void *thread = python.current_thread();
    if (!thread || !layout.function_name || !text_starts_with(description->file, "<") ||
        (FIELD(int, code, layout.code_flags) & CODE_IS_NESTED &&
         !text_starts_with(description->name, dataclass)))
        return;
    const void *frame = frame_of_thread(thread);
    while (frame && code_in(frame) != code)
        frame = frame_below(frame);
    /* A dataclass's __repr__ is called through a wrapper, and only that is renamed. */
    if (frame && text_starts_with(text_at(function_in(frame), layout.function_name), dataclass))
        frame = caller_of(frame);
    const void *function = frame ? function_in(frame) : NULL;
    if (!function || are_equal(text_at(function, layout.function_name), description->name) ||
        (code_in(frame) != code &&
         !are_equal(text_at(function, layout.function_short_name), description->short_name)))
        return;
    description->name = text_at(function, layout.function_name);
    if (text_starts_with(description->file, "<string>"))
        description->generated_in = text_at(function, layout.function_module);
}

void describe_code(const void *code, struct evalsnoop_description *description)
{
    int flags = FIELD(int, code, layout.code_flags);
    int line = FIELD(int, code, layout.code_first_line);
    description->name = text_at(code, layout.code_name);
    description->short_name = text_at(code, layout.code_short_name);
    description->file = text_at(code, layout.code_file);
    description->line = line > 0 ? (uint32_t)line : 0;
    if (flags & CODE_IS_COROUTINE)
        description->flags = EVALSNOOP_EVENT_COROUTINE;
    else if (flags & CODE_IS_GENERATOR)
        description->flags = EVALSNOOP_EVENT_GENERATOR;
    name_generated(code, description);
}

/* A look-up by key could run code of the program. */
static struct evalsnoop_text module_name_of(const struct type *type)
{
    static const char wanted[] = "__module__";
    intptr_t position = 0;
    struct object *key, *value;
    while (type->dict && python.PyDict_Next(type->dict, &position, &key, &value))
        if (are_equal(text_of(key), (struct evalsnoop_text){wanted, strlen(wanted), 1}))
            return text_of(value);
    return evalsnoop_string(NULL);
}

void describe_type(const void *address, struct evalsnoop_description *description)
{
    const struct type *type = address;
    if (type->flags & TYPE_IS_HEAP) {
        description->name = text_at(type, layout.type_qualname);
        description->file = module_name_of(type);
        return;
    }
    const char *dot = strrchr(type->name, '.');
    description->name = evalsnoop_string(dot ? dot + 1 : type->name);
    description->file = dot ? (struct evalsnoop_text){type->name, (size_t)(dot - type->name), 0}
                            : evalsnoop_string("builtins");
}
