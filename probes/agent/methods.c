#include "agent/methods.h"

#include <string.h>

enum {
    WORDS_BEFORE_METHODS = 6, /* in a module's definition, after its header */
};

struct method *methods_find(struct method *methods, const char *name)
{
    for (; methods && methods->name; methods++)
        if (strcmp(methods->name, name) == 0)
            return methods;
    return NULL;
}

/* Making a module gives only its definition in some versions. */
const struct object *methods_of_builtin(const char *module)
{
    const struct builtin_module *entry = *python.PyImport_Inittab;
    while (entry->name && strcmp(entry->name, module) != 0)
        entry++;
    struct object *made = entry->name ? entry->create() : NULL, *definition = made;
    if (made && type_of(made) != python.PyModuleDef_Type) {
        definition = python.PyModule_GetDef(made);
        python.Py_DecRef(made);
    }
    python.PyErr_Clear();
    return definition;
}

const struct object *methods_of_sys(void)
{
    struct object *sys = python.PyImport_AddModule("sys");
    const struct object *definition = sys ? python.PyModule_GetDef(sys) : NULL;
    python.PyErr_Clear();
    return definition;
}

void methods_wrap(const struct object *definition, const char *name, struct method *usual,
                  method_function *wrapper)
{
    size_t offset = header_bytes() + WORDS_BEFORE_METHODS * sizeof(void *);
    struct method *method =
        definition ? methods_find(FIELD(struct method *, definition, offset), name) : NULL;
    if (method) {
        *usual = *method;
        method->function = wrapper;
    }
}

/* From 3.12 None is immortal, and so is whatever has its header. */
struct object *methods_make_object(struct lasting_object *room, struct object *type)
{
    memcpy(room->body, python._Py_NoneStruct, layout.object_type);
    if (layout.minor < 12)
        room->body[0] = INTPTR_MAX / 2;
    FIELD(struct object *, room->body, layout.object_type) = type;
    return (struct object *)room->body;
}

struct object *methods_make_callable(struct lasting_object *room, vectorcall *function)
{
    static struct method method = {.name = "evalsnoop"};
    struct object *callable = methods_make_object(room, cpython.PyCFunction_Type);
    FIELD(struct method *, callable, layout.builtin_method) = &method;
    FIELD(vectorcall *, callable, slots_of(cpython.PyCFunction_Type)->vectorcall_offset) = function;
    return callable;
}

/* With no GIL, it belongs to no thread, and so its one reference is in the shared count. */
struct object *methods_make_mortal(struct lasting_object *room, struct lasting_type *type,
                                   destructor *on_freed)
{
    enum {
        ONE_SHARED_REFERENCE = 1 << 2 | 3
    };
    slots_of(type)->name = "evalsnoop";
    slots_of(type)->dealloc = on_freed;
    memset(room->body, 0, layout.object_type);
    if (layout.is_free_threaded)
        room->body[2] = ONE_SHARED_REFERENCE;
    else
        room->body[0] = 1;
    FIELD(void *, room->body, layout.object_type) = type;
    return (struct object *)room->body;
}

struct object *methods_none(void)
{
    python.Py_IncRef(python._Py_NoneStruct);
    return python._Py_NoneStruct;
}
