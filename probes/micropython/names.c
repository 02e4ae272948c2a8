/* Naming code and types, and finding the code of a module that has not run. */
#include "names.h"

#include "bytecode.h"
#include "frames.h"
#include "heap.h"
#include "py/emitglue.h"
#include "py/gc.h"
#include "py/objstr.h"
#include "py/objtype.h"

enum {
    MAX_NESTING = 16,
};

/* The function whose code is being mapped, which is not on the stack. */
static EVALSNOOP_TLS const mp_obj_fun_bc_t *neighbour;

static struct evalsnoop_text text_of(qstr string)
{
    struct evalsnoop_text text = {.width = 0};
    text.data = qstr_data(string, &text.length);
    return text;
}

/* Another thread may be resizing a dictionary while it is read here. Nothing can be freed while the
 * heap's lock is held, and entries_of() bounds the length by the size of the table's block, in case
 * the two are out of step. */
static void lock_heap(void)
{
    mp_thread_recursive_mutex_lock(&MP_STATE_MEM(gc_mutex), 1);
}

static void unlock_heap(void)
{
    mp_thread_recursive_mutex_unlock(&MP_STATE_MEM(gc_mutex));
}

static const mp_map_elem_t *entries_of(const mp_obj_dict_t *dictionary, size_t *count)
{
    const mp_map_elem_t *table = __atomic_load_n(&dictionary->map.table, __ATOMIC_ACQUIRE);
    size_t room = gc_nbytes(table) / sizeof *table, length = dictionary->map.alloc;
    *count = MIN(room, length);
    return table;
}

/* The string under a key. This scans the dictionary, because a look-up could run some key's
 * __eq__. */
static struct evalsnoop_text text_under(const mp_obj_dict_t *dictionary, qstr key)
{
    struct evalsnoop_text text = {.width = 0};
    size_t count;
    lock_heap();
    for (const mp_map_elem_t *entry = entries_of(dictionary, &count); count; count--, entry++) {
        mp_obj_t value = entry->key == MP_OBJ_NEW_QSTR(key) ? entry->value : MP_OBJ_NULL;
        if (value && mp_obj_is_str(value))
            text.data = mp_obj_str_get_data(value, &text.length);
    }
    unlock_heap();
    return text;
}

void evalsnoop_micropython_describe_code(const void *code,
                                         struct evalsnoop_description *description)
{
    const mp_obj_fun_bc_t *function =
        neighbour && neighbour->bytecode == code ? neighbour : evalsnoop_micropython_running(code);
    if (!function)
        return;
    evalsnoop_micropython_watch(code);
    qstr name = evalsnoop_micropython_name_of(function);
    description->name = text_of(name);
    description->file = text_of(function->context->constants.qstr_table[0]);
    description->line = name == MP_QSTR__lt_module_gt_ ? 1 : evalsnoop_micropython_first_line(code);
    description->flags = evalsnoop_micropython_is_generator(code) ? EVALSNOOP_EVENT_GENERATOR : 0;
}

void evalsnoop_micropython_describe_type(const void *address,
                                         struct evalsnoop_description *description)
{
    const mp_obj_type_t *type = address;
    evalsnoop_micropython_watch(type);
    description->name = text_of(type->name);
    if (mp_obj_is_instance_type(type))
        description->file = text_under(MP_OBJ_TYPE_GET_SLOT(type, locals_dict), MP_QSTR___module__);
    else
        description->file = text_of(MP_QSTR_builtins);
}

struct evalsnoop_text evalsnoop_micropython_module_of(const void *frame)
{
    return text_under(((const mp_code_state_t *)frame)->fun_bc->context->module.globals,
                      MP_QSTR___name__);
}

static void map_nested(const mp_obj_fun_bc_t *function, int depth)
{
    neighbour = function;
    evalsnoop_map_code(function->bytecode);
    neighbour = NULL;
    size_t count =
        depth < MAX_NESTING ? evalsnoop_micropython_count_children(function->bytecode) : 0;
    for (size_t i = 0; i < count; i++) {
        const mp_raw_code_t *raw = function->child_table[i];
        mp_obj_fun_bc_t child = {.context = function->context, .bytecode = (const byte *)raw};
        /* Frozen code with no children is bare bytecode, and has no mp_raw_code_t. */
        if (!mp_proto_fun_is_bytecode(raw)) {
            if (raw->kind != MP_CODE_BYTECODE)
                continue;
            child.bytecode = raw->fun_data;
            child.child_table = raw->children;
        }
        map_nested(&child, depth + 1);
    }
}

static void search_values(const mp_obj_dict_t *dictionary, const mp_module_context_t *module,
                          int depth);

static void search_object(mp_obj_t object, const mp_module_context_t *module, int depth)
{
    if (!object || object == MP_OBJ_SENTINEL || !mp_obj_is_obj(object) || depth > MAX_NESTING)
        return;
    const mp_obj_type_t *type = mp_obj_get_type(object), *as_type = MP_OBJ_TO_PTR(object);
    if (type == &mp_type_fun_bc || type == &mp_type_gen_wrap) {
        const mp_obj_fun_bc_t *function = MP_OBJ_TO_PTR(object);
        if (function->context == module)
            map_nested(function, depth);
    } else if (type == &mp_type_staticmethod || type == &mp_type_classmethod) {
        const mp_obj_static_class_method_t *method = MP_OBJ_TO_PTR(object);
        search_object(method->fun, module, depth + 1);
    } else if (type == &mp_type_property) {
        for (int accessor = 0; accessor < 3; accessor++)
            search_object(mp_obj_property_get(object)[accessor], module, depth + 1);
    } else if (type == &mp_type_type && mp_obj_is_instance_type(as_type) && depth == 0) {
        search_values(MP_OBJ_TYPE_GET_SLOT(as_type, locals_dict), module, depth + 1);
    }
}

static void search_values(const mp_obj_dict_t *dictionary, const mp_module_context_t *module,
                          int depth)
{
    size_t count;
    for (const mp_map_elem_t *entry = entries_of(dictionary, &count); count; count--, entry++)
        search_object(entry->value, module, depth);
}

/* A module's own code has all its functions as children. But if it was imported before tracing
 * began, that code is gone, and they can only be found through its globals. */
void evalsnoop_micropython_map_neighbours(const void *frame)
{
    const mp_obj_fun_bc_t *function = ((const mp_code_state_t *)frame)->fun_bc;
    map_nested(function, 0);
    if (evalsnoop_first_sight(function->context)) {
        lock_heap();
        search_values(function->context->module.globals, function->context, 0);
        unlock_heap();
    }
}
