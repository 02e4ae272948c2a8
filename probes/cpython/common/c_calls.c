#include "c_calls.h"

#include <stdio.h>
#include <string.h>

#include "describe.h"
#include "frames.h"
#include "opcodes.h"

static const struct object *value_at(const void *stack, size_t depth)
{
    return untagged((void *const *)stack - depth, 0);
}

/* From 3.13 a word for `self` lies above every callable. Before, a method lies below its `self`,
 * and any other callable above an empty word. */
const struct object *c_calls_callable(unsigned opcode, unsigned argument, const void *stack)
{
    uint32_t roles = opcode_roles[opcode];
    if (!(roles & ROLE_CALLS))
        return NULL;
    size_t above = argument + !!(roles & ROLE_PASSES_NAMES);
    if (roles & ROLE_UNPACKS)
        above = layout.minor >= 14 ? 2 : 1 + (argument & 1);
    if (layout.minor >= 13 || (roles & ROLE_CALLS_METHOD && value_at(stack, above + 2)))
        above++;
    return value_at(stack, above + 1);
}

static const struct object *owner_of(const struct object *self)
{
    if (!self || is_subtype(type_of(self), cpython.PyModule_Type))
        return NULL;
    return has_flag(self, TYPE_IS_TYPE) ? self : type_of(self);
}

static const char *short_name_of(const struct object *type)
{
    const char *name = slots_of(type)->name, *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

void c_calls_report(const void *frame, const struct object *callable)
{
    if (!callable)
        return;
    const struct object *type = type_of(callable), *owner;
    const struct method *method;
    struct evalsnoop_description description = {.line = 0};
    if (type == cpython.PyCFunction_Type || type == cpython.PyCMethod_Type) {
        method = FIELD(const struct method *, callable, layout.builtin_method);
        owner = owner_of(object_at(callable, layout.builtin_self));
        description.file = text_at(callable, layout.builtin_module);
    } else if (type == cpython.PyMethodDescr_Type) {
        method = FIELD(const struct method *, callable, layout.descriptor_method);
        owner = object_at(callable, layout.descriptor_owner);
    } else {
        return;
    }
    char name[256];
    if (owner)
        describe_type(owner, &description);
    snprintf(name, sizeof name, "%.120s%s%s", owner ? short_name_of(owner) : "", owner ? "." : "",
             method->name);
    description.name = evalsnoop_string(name);
    evalsnoop_c_call(frame, &description);
}
