/* A module's own code holds all its functions as constants. But if it was imported before tracing
 * began, that code is gone, and they can only be found through its globals. */
#include "neighbours.h"

#include "frames.h"

enum {
    MAX_NESTING = 100,
    MAX_WRAPPING = 6, /* how deep in classes and decorators a function is looked for */
    MAX_WRAPPER_ATTRIBUTES = 32,
};

/* A search of a module's globals for the functions that it defines. */
struct search {
    const struct object *globals, *module;
    struct evalsnoop_text file;
    int depth;
};

static bool is_generated(const void *code)
{
    return text_starts_with(text_at(code, layout.code_file), "<");
}

/* A generated method, such as a dataclass's, can be named only while it runs, so it must not be
 * mapped before. */
static bool awaits_its_name(const void *code)
{
    struct evalsnoop_text name = text_at(code, layout.code_name);
    return layout.function_name && is_generated(code) &&
           (text_starts_with(name, "__") || text_starts_with(name, "<lambda>"));
}

static void map_nested(const void *code, int depth)
{
    const struct object *constants = object_at(code, layout.code_constants);
    evalsnoop_map_code(code);
    for (size_t i = 0; depth < MAX_NESTING && i < length_of(constants); i++) {
        const struct object *nested = tuple_item(constants, i);
        if (type_of(nested) == cpython.PyCode_Type && !awaits_its_name(nested))
            map_nested(nested, depth + 1);
    }
}

static int search_object(struct object *object, void *context);

static bool search_entry(struct object *key, struct object *value, void *search)
{
    search_object(value, search);
    return true;
}

/* The search may have come round to a dictionary that it is in already, and must not wait for that.
 */
static bool is_free(const struct object *dictionary)
{
    if (!dictionary || !object_try_lock(dictionary))
        return false;
    object_unlock(dictionary);
    return true;
}

/* A decorator's wrapper has what it wraps in a cell or an attribute. */
static int search_wrapped(struct object *object, void *search)
{
    if (type_of(object) == cpython.PyDict_Type && length_of(object) < MAX_WRAPPER_ATTRIBUTES &&
        is_free(object))
        entries_visit(object, search_entry, search);
    return search_object(object, search);
}

static void search_cell(const struct object *cell, struct search *search)
{
    if (!object_try_lock(cell))
        return;
    struct object *held = object_at(cell, header_bytes());
    if (held && !has_flag(held, TYPE_IS_TYPE))
        search_object(held, search);
    object_unlock(cell);
}

/* Code that was generated for the module, as a dataclass's methods are, shares its globals but not
 * its file. */
static void search_function(const struct object *function, struct search *search)
{
    const void *code = object_at(function, layout.function_code);
    const struct object *closure = object_at(function, layout.function_closure);
    if (object_at(function, layout.function_globals) == search->globals && !awaits_its_name(code) &&
        (!is_generated(code) || texts_are_equal(text_at(code, layout.code_file), search->file)))
        map_nested(code, 0);
    for (size_t i = 0; closure && i < length_of(closure); i++)
        search_cell(tuple_item(closure, i), search);
}

static int search_object(struct object *object, void *context)
{
    struct search inner = *(struct search *)context;
    if (!object || ++inner.depth > MAX_WRAPPING)
        return 0;
    const struct slots *slots = slots_of(type_of(object));
    if (type_of(object) == cpython.PyFunction_Type) {
        search_function(object, &inner);
    } else if (slots->flags & TYPE_IS_TYPE) {
        const struct object *members = slots_of(object)->dict;
        if (inner.module && is_free(members) && entry_of(members, "__module__") == inner.module &&
            evalsnoop_first_sight(members))
            entries_visit(members, search_entry, &inner);
    } else if (slots->descriptor_get && slots->flags & TYPE_HAS_GC && slots->traverse &&
               (!slots->is_gc || slots->is_gc(object)) && object_try_lock(object)) {
        slots->traverse(object, search_wrapped, &inner);
        object_unlock(object);
    }
    return 0;
}

void neighbours_map(const void *frame)
{
    const struct object *globals = object_at(frame, layout.frame_globals);
    map_nested(code_in(frame), 0);
    if (evalsnoop_first_sight(globals))
        entries_visit(globals, search_entry,
                      &(struct search){globals, entry_of(globals, "__name__"),
                                       text_at(code_in(frame), layout.code_file), 0});
}
