/* Functions of the agent that the interpreter calls as it would call Python's own: wrappers round
 * those of built-in modules, and callable objects. */
#pragma once

#include "agent/python.h"

typedef struct object *vectorcall(struct object *self, struct object *const *arguments,
                                  size_t count, struct object *names);

/* Room for an object that the agent keeps outside the interpreter's heap. The collector does not
 * know of it. */
struct lasting_object {
    uintptr_t collector_header[2];
    uintptr_t body[12];
};

/* Room for a type, which needs nothing but a destructor. */
struct lasting_type {
    uintptr_t header[5];
    struct slots slots;
};

#pragma GCC visibility push(hidden)

/* The entry of that name in a table of methods, or NULL. */
struct method *methods_find(struct method *methods, const char *name);

/* The definition of a built-in module, which this does not import; or NULL. These two may be called
 * only where Python objects may be made. */
const struct object *methods_of_builtin(const char *module);
const struct object *methods_of_sys(void);

/* Does nothing unless there is such a function. It stays wrapped for good. */
void methods_wrap(const struct object *definition, const char *name, struct method *usual,
                  method_function *wrapper);

/* These two make an immortal object. The callable, unlike a built-in function, can be called
 * at any depth of recursion. */
struct object *methods_make_object(struct lasting_object *room, struct object *type);
struct object *methods_make_callable(struct lasting_object *room, vectorcall *function);

/* Makes an object with one reference. When it has none, the destructor is called, and the object is
 * still there. */
struct object *methods_make_mortal(struct lasting_object *room, struct lasting_type *type,
                                   destructor *on_freed);

/* A new reference to None. */
struct object *methods_none(void);

#pragma GCC visibility pop
