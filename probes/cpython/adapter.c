/* CPython as the runtime sees it: its names, its frames, and arming its hooks. */
#include "Python.h"

#include "dispatch.h"

EVALSNOOP_INTERPRETER("CPython " PY_VERSION, EVALSNOOP_FEATURE_OPCODES | EVALSNOOP_FEATURE_ALLOCS |
                                                 EVALSNOOP_FEATURE_CALLS);

#define NO_SIZE_LIMIT ((size_t)PY_SSIZE_T_MAX + 1)

uint64_t evalsnoop_cpython_armed;
uintptr_t evalsnoop_cpython_counts_allocs;
size_t evalsnoop_cpython_size_limit = NO_SIZE_LIMIT;

/* The linker defines this; tables.h fills the section. */
extern __attribute__((visibility("hidden"))) struct evalsnoop_dispatch __start_evalsnoop_dispatch;

/* Threads under other GILs run on meanwhile, so every entry is valid at every moment. */
static void arm(uint64_t features)
{
    const struct evalsnoop_dispatch *tables = &__start_evalsnoop_dispatch;
    bool allocs = features & EVALSNOOP_FEATURE_ALLOCS;
    evalsnoop_cpython_armed = features;
    evalsnoop_cpython_counts_allocs = allocs;
    evalsnoop_cpython_size_limit = allocs ? 0 : NO_SIZE_LIMIT;
    for (int opcode = 0; opcode < EVALSNOOP_OPCODES; opcode++) {
        void *target = tables->handlers[opcode];
        if (!target)
            continue;
        if (features & EVALSNOOP_FEATURE_CALLS && tables->calling[opcode])
            target = tables->calling[opcode];
        __atomic_store_n(&tables->after_counting[opcode], target, __ATOMIC_RELEASE);
        if (features & EVALSNOOP_FEATURE_OPCODES)
            target = tables->counting[opcode];
        __atomic_store_n(&tables->live[opcode], target, __ATOMIC_RELEASE);
    }
}

static struct evalsnoop_text text_of(PyObject *string)
{
    if (!string || !PyUnicode_Check(string))
        return (struct evalsnoop_text){NULL, 0, 0};
    return (struct evalsnoop_text){PyUnicode_DATA(string), (size_t)PyUnicode_GET_LENGTH(string),
                                   PyUnicode_KIND(string)};
}

static void describe_code(const void *address, struct evalsnoop_description *description)
{
    const PyCodeObject *code = address;
    description->name = text_of(code->co_qualname);
    description->file = text_of(code->co_filename);
    description->line = code->co_firstlineno > 0 ? (uint32_t)code->co_firstlineno : 0;
}

/* A scan, because a look-up could run the __eq__ of some key, from inside the allocator. */
static PyObject *module_of(const PyTypeObject *type)
{
    Py_ssize_t position = 0;
    PyObject *key, *value;
    while (type->tp_dict && PyDict_Next(type->tp_dict, &position, &key, &value))
        if (PyUnicode_Check(key) && PyUnicode_CompareWithASCIIString(key, "__module__") == 0)
            return value;
    return NULL;
}

static void describe_type(const void *address, struct evalsnoop_description *description)
{
    const PyTypeObject *type = address;
    if (type->tp_flags & Py_TPFLAGS_HEAPTYPE) {
        description->name = text_of(((const PyHeapTypeObject *)type)->ht_qualname);
        description->file = text_of(module_of(type));
        return;
    }
    const char *dot = strrchr(type->tp_name, '.'), *name = dot ? dot + 1 : type->tp_name;
    description->name = (struct evalsnoop_text){name, strlen(name), 0};
    description->file =
        dot ? (struct evalsnoop_text){type->tp_name, (size_t)(dot - type->tp_name), 0}
            : (struct evalsnoop_text){"builtins", strlen("builtins"), 0};
}

static inline _PyInterpreterFrame *nearest_caller(const _PyInterpreterFrame *frame)
{
    _PyInterpreterFrame *caller = frame->previous;
    while (caller && EVALSNOOP_IS_BOOKKEEPING(caller))
        caller = caller->previous;
    return caller;
}

static const void *caller_of(const void *frame)
{
    return nearest_caller(frame);
}

/* A frame that has not started can be a caller, through a finaliser. No return may follow. */
static const void *code_of(const void *address)
{
    _PyInterpreterFrame *frame = (_PyInterpreterFrame *)address;
    return EVALSNOOP_HAS_STARTED(frame) ? EVALSNOOP_CODE_OF(frame) : NULL;
}

void evalsnoop_cpython_enter(_PyInterpreterFrame *frame, int oparg)
{
    if (EVALSNOOP_IS_FIRST_RESUME(oparg))
        evalsnoop_call(frame, EVALSNOOP_CODE_OF(frame), nearest_caller(frame));
    else
        evalsnoop_resume(frame, EVALSNOOP_CODE_OF(frame), nearest_caller(frame));
}

/* A throw() into a generator that has not started runs none of it, and is no call. */
void evalsnoop_cpython_throw(_PyInterpreterFrame *frame)
{
    if (EVALSNOOP_HAS_STARTED(frame))
        evalsnoop_resume(frame, EVALSNOOP_CODE_OF(frame), nearest_caller(frame));
}

void evalsnoop_cpython_return(_PyInterpreterFrame *frame)
{
    if (!EVALSNOOP_IS_SHIM(frame) && EVALSNOOP_HAS_STARTED(frame))
        evalsnoop_return(frame, EVALSNOOP_CODE_OF(frame));
}

#define OPCODE_ROW(number, name, family) [number] = {#name, #family},

void evalsnoop_cpython_start(void)
{
    static const struct evalsnoop_opcode opcodes[EVALSNOOP_OPCODES] = {
        EVALSNOOP_EACH_OPCODE(OPCODE_ROW)};
    static const struct evalsnoop_adapter adapter = {
        .arm = arm,
        .opcodes = opcodes,
        .describe_code = describe_code,
        .describe_type = describe_type,
        .code_of = code_of,
        .caller_of = caller_of,
    };
    evalsnoop_start(&adapter);
}
