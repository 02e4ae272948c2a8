/* CPython as the runtime sees it: its code, its frames and its threads, and arming its hooks. */
#include "Python.h"

#include "allocator.h"
#include "dispatch.h"
#include "lines.h"
#include "names.h"

EVALSNOOP_INTERPRETER("CPython " PY_VERSION,
                      EVALSNOOP_FEATURE_OPCODES | EVALSNOOP_FEATURE_ALLOCS |
                          EVALSNOOP_FEATURE_ALLOC_STACKS | EVALSNOOP_FEATURE_LIVE |
                          EVALSNOOP_FEATURE_CALLS | EVALSNOOP_FEATURE_GC | EVALSNOOP_FEATURE_GIL |
                          EVALSNOOP_FEATURE_TRACE | EVALSNOOP_FEATURE_TRACE_EXCEPTIONS |
                          EVALSNOOP_FEATURE_TRACE_USAGE | EVALSNOOP_STEPPING_FEATURES);

uint64_t evalsnoop_cpython_armed;
EVALSNOOP_TLS PyObject *evalsnoop_cpython_thread_function;

/* The thread's state while it drops the GIL, by which time CPython's own variable is empty. */
static EVALSNOOP_TLS PyThreadState *leaving;

/* The linker defines this as the start of the section that tables.h fills. */
extern __attribute__((visibility("hidden"))) struct evalsnoop_dispatch __start_evalsnoop_dispatch;

/* Chains the stubs that these features need; dispatch.h explains. Threads under other GILs run on
 * meanwhile, so the later links are set first, and every entry is valid at all times. */
static void arm(uint64_t features)
{
    const struct evalsnoop_dispatch *tables = &__start_evalsnoop_dispatch;
    evalsnoop_cpython_armed = features;
    evalsnoop_cpython_arm_allocator(features);
    for (int opcode = 0; opcode < EVALSNOOP_OPCODES; opcode++) {
        void *target = tables->handlers[opcode];
        if (!target)
            continue;
        if (features & EVALSNOOP_FEATURE_CALLS && tables->calling[opcode])
            target = tables->calling[opcode];
        __atomic_store_n(&tables->after_counting[opcode], target, __ATOMIC_RELEASE);
        if (features & EVALSNOOP_FEATURE_OPCODES)
            target = tables->counting[opcode];
        __atomic_store_n(&tables->after_stepping[opcode], target, __ATOMIC_RELEASE);
    }
    bool steps = features & EVALSNOOP_STEPPING_FEATURES;
    for (int opcode = 0; opcode < EVALSNOOP_OPCODES; opcode++) {
        if (!tables->handlers[opcode])
            continue;
        int family = evalsnoop_cpython_families[opcode];
        int stand_in = steps && EVALSNOOP_FUSES(opcode, family) ? family : opcode;
        void *target = steps ? tables->stepping[stand_in] : tables->after_stepping[opcode];
        __atomic_store_n(&tables->live[opcode], target, __ATOMIC_RELEASE);
        /* This opcode may also do the store that follows it. Its stepping stub reports that store,
         * but the stub does not run on a second dispatch, so the family's plain handler is used
         * then. */
        if (steps && opcode == BINARY_OP_INPLACE_ADD_UNICODE)
            stand_in = family;
        __atomic_store_n(&tables->again[opcode], tables->handlers[stand_in], __ATOMIC_RELEASE);
    }
}

static const void *current_frame(void);
static const void *caller_of(const void *frame);

/* dataclasses, namedtuple and attrs compile a method from text, and then rename its function but
 * not its code. So the name that the user knows is found through a frame that runs the code. Nested
 * code can be shared by functions of many names, so it keeps its own, except for that of
 * dataclasses. */
static void name_generated(const PyCodeObject *code, struct evalsnoop_description *description)
{
    static const char dataclass[] = "__create_fn__.";
    if (!evalsnoop_cpython_starts_with(code->co_filename, "<") ||
        (code->co_flags & CO_NESTED &&
         !evalsnoop_cpython_starts_with(code->co_qualname, dataclass)))
        return;
    const _PyInterpreterFrame *frame = current_frame();
    while (frame && EVALSNOOP_CODE_OF(frame) != code)
        frame = caller_of(frame);
    /* A dataclass's __repr__ is called through a wrapper, and only that is renamed. */
    if (frame &&
        evalsnoop_cpython_starts_with(EVALSNOOP_FUNCTION_OF(frame)->func_qualname, dataclass))
        frame = caller_of(frame);
    const PyFunctionObject *function = frame ? EVALSNOOP_FUNCTION_OF(frame) : NULL;
    if (!function || PyUnicode_Compare(function->func_qualname, code->co_qualname) == 0 ||
        (EVALSNOOP_CODE_OF(frame) != code && PyUnicode_Compare(function->func_name, code->co_name)))
        return;
    description->name = evalsnoop_cpython_text(function->func_qualname);
    if (evalsnoop_cpython_starts_with(code->co_filename, "<string>"))
        description->generated_in = evalsnoop_cpython_text(function->func_module);
}

static void describe_code(const void *address, struct evalsnoop_description *description)
{
    const PyCodeObject *code = address;
    description->name = evalsnoop_cpython_text(code->co_qualname);
    description->file = evalsnoop_cpython_text(code->co_filename);
    description->short_name = evalsnoop_cpython_text(code->co_name);
    if (code->co_flags & (CO_COROUTINE | CO_ITERABLE_COROUTINE | CO_ASYNC_GENERATOR))
        description->flags = EVALSNOOP_EVENT_COROUTINE;
    else if (code->co_flags & CO_GENERATOR)
        description->flags = EVALSNOOP_EVENT_GENERATOR;
    description->line = code->co_firstlineno > 0 ? (uint32_t)code->co_firstlineno : 0;
    name_generated(code, description);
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

/* Whether the frame has got as far as its first RESUME. */
static inline bool has_started(_PyInterpreterFrame *frame)
{
    return _PyInterpreterFrame_LASTI(frame) >= EVALSNOOP_CODE_OF(frame)->_co_firsttraceable;
}

/* A frame that has not started can still be a caller, through a finaliser. It is given no code, so
 * that no call is opened for it: a return might never be reported. */
static const void *code_of(const void *address)
{
    _PyInterpreterFrame *frame = (_PyInterpreterFrame *)address;
    return has_started(frame) ? EVALSNOOP_CODE_OF(frame) : NULL;
}

static const void *current_frame(void)
{
    const PyThreadState *state = leaving ? leaving : _PyThreadState_GET();
    const _PyInterpreterFrame *frame = state ? EVALSNOOP_CURRENT_FRAME(state) : NULL;
    return frame && EVALSNOOP_IS_BOOKKEEPING(frame) ? nearest_caller(frame) : frame;
}

/* Each thread and each greenlet keeps its frames in a list of chunks. The oldest chunk stays for as
 * long as it lives, so that stands for the stack. The answer is cached, and a switch of greenlets
 * is noticed because it changes context_ver. */
static const void *current_stack(void)
{
    static EVALSNOOP_TLS struct {
        const PyThreadState *state;
        const _PyStackChunk *newest, *oldest;
        uint64_t context_ver;
    } last;
    const PyThreadState *state = _PyThreadState_GET();
    const _PyStackChunk *chunk = state ? state->datastack_chunk : NULL;
    if (!chunk || !chunk->previous)
        return chunk;
    if (last.newest != chunk || last.state != state || last.context_ver != state->context_ver) {
        last.state = state;
        last.context_ver = state->context_ver;
        last.newest = chunk;
        for (last.oldest = chunk; last.oldest->previous;)
            last.oldest = last.oldest->previous;
    }
    return last.oldest;
}

static uint32_t line_of(const void *frame)
{
    int line = EVALSNOOP_LINE_OF((_PyInterpreterFrame *)frame);
    return line > 0 ? (uint32_t)line : 0;
}

static struct evalsnoop_text module_of(const void *frame)
{
    return evalsnoop_cpython_text(
        evalsnoop_cpython_entry(((const _PyInterpreterFrame *)frame)->f_globals, "__name__"));
}

/* A thread of the threading module runs a method of its Thread object, whose `_name` this reads. */
static struct evalsnoop_text thread_name(void)
{
    PyObject *function = evalsnoop_cpython_thread_function;
    if (!function && PyThread_get_thread_ident() == _PyRuntime.main_thread)
        return (struct evalsnoop_text){"MainThread", strlen("MainThread"), 0};
    if (!function || !PyMethod_Check(function))
        return evalsnoop_cpython_text(NULL);
    PyObject *thread = PyMethod_GET_SELF(function);
    if (!(Py_TYPE(thread)->tp_flags & Py_TPFLAGS_MANAGED_DICT))
        return evalsnoop_cpython_text(NULL);
    PyDictValues *values = evalsnoop_inline_values(thread);
    if (!values)
        return evalsnoop_cpython_text(
            evalsnoop_cpython_entry(EVALSNOOP_MANAGED_DICT(thread), "_name"));
    PyDictKeysObject *keys = ((PyHeapTypeObject *)Py_TYPE(thread))->ht_cached_keys;
    for (Py_ssize_t i = 0; i < keys->dk_nentries; i++)
        if (PyUnicode_CompareWithASCIIString(DK_UNICODE_ENTRIES(keys)[i].me_key, "_name") == 0)
            return evalsnoop_cpython_text(values->values[i]);
    return evalsnoop_cpython_text(NULL);
}

void evalsnoop_cpython_drop_gil(PyThreadState *state)
{
    leaving = state;
    evalsnoop_leave();
    leaving = NULL;
}

void evalsnoop_cpython_enter(_PyInterpreterFrame *frame, int oparg)
{
    if ((oparg & 3) == 0) /* at the start, not after a yield or an await */
        evalsnoop_call(frame, EVALSNOOP_CODE_OF(frame), nearest_caller(frame));
    else
        evalsnoop_resume(frame, EVALSNOOP_CODE_OF(frame), nearest_caller(frame));
}

/* A throw() into a generator that has not started runs none of it, and is no call. */
void evalsnoop_cpython_throw(_PyInterpreterFrame *frame)
{
    if (has_started(frame))
        evalsnoop_resume(frame, EVALSNOOP_CODE_OF(frame), nearest_caller(frame));
}

void evalsnoop_cpython_return(_PyInterpreterFrame *frame)
{
    if (!EVALSNOOP_IS_SHIM(frame) && has_started(frame))
        evalsnoop_return(frame, EVALSNOOP_CODE_OF(frame));
}

void evalsnoop_cpython_unwind(_PyInterpreterFrame *frame)
{
    if (!EVALSNOOP_IS_SHIM(frame) && has_started(frame))
        evalsnoop_unwind(frame, EVALSNOOP_CODE_OF(frame));
}

void evalsnoop_cpython_raise(_PyInterpreterFrame *frame)
{
    PyObject *type = PyErr_Occurred();
    if (type && !EVALSNOOP_IS_SHIM(frame) && has_started(frame))
        evalsnoop_raise(frame, EVALSNOOP_CODE_OF(frame), type);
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
        .describe_type = evalsnoop_cpython_describe_type,
        .code_of = code_of,
        .caller_of = caller_of,
        .current_frame = current_frame,
        .current_stack = current_stack,
        .line_of = line_of,
        .module_of = module_of,
        .thread_name = thread_name,
        .count_places = evalsnoop_cpython_count_places,
        .fill_places = evalsnoop_cpython_fill_places,
        .map_neighbours = evalsnoop_cpython_map_neighbours,
    };
    evalsnoop_start(&adapter);
}
