#include "describe.h"

#include <string.h>

#include "frames.h"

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
    const void *thread = cpython.current_thread();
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
    if (!function || texts_are_equal(text_at(function, layout.function_name), description->name) ||
        (code_in(frame) != code &&
         !texts_are_equal(text_at(function, layout.function_short_name), description->short_name)))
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

void describe_type(const void *type, struct evalsnoop_description *description)
{
    const struct slots *slots = slots_of(type);
    if (slots->flags & TYPE_IS_HEAP) {
        description->name = text_at(type, layout.type_qualname);
        description->file = text_of(entry_of(slots->dict, "__module__"));
        return;
    }
    const char *dot = strrchr(slots->name, '.');
    description->name = evalsnoop_string(dot ? dot + 1 : slots->name);
    description->file = dot ? (struct evalsnoop_text){slots->name, (size_t)(dot - slots->name), 0}
                            : evalsnoop_string("builtins");
}

struct evalsnoop_text describe_module(const void *frame)
{
    return text_of(entry_of(object_at(frame, layout.frame_globals), "__name__"));
}
