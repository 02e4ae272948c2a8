/* CPython as the runtime sees it: its code, its frames and its threads, and arming its hooks. */
#include "Python.h"

#include "allocator.h"
#include "dispatch.h"
#include "shared.h"

EVALSNOOP_INTERPRETER("CPython " PY_VERSION,
                      EVALSNOOP_FEATURE_OPCODES | EVALSNOOP_FEATURE_ALLOCS |
                          EVALSNOOP_FEATURE_ALLOC_STACKS | EVALSNOOP_FREEING_FEATURES |
                          EVALSNOOP_FEATURE_CALLS | EVALSNOOP_FEATURE_GC | EVALSNOOP_FEATURE_GIL |
                          EVALSNOOP_FEATURE_TRACE | EVALSNOOP_FEATURE_TRACE_EXCEPTIONS |
                          EVALSNOOP_FEATURE_TRACE_USAGE | EVALSNOOP_STEPPING_FEATURES |
                          EVALSNOOP_FEATURE_SLOWEST | EVALSNOOP_FEATURE_LABELS |
                          EVALSNOOP_FEATURE_UNDER | EVALSNOOP_FEATURE_SITES |
                          EVALSNOOP_FEATURE_TRACE_TASKS);

#define FAMILY_ROW(number, name, family) [number] = family,
static const uint8_t families[EVALSNOOP_OPCODES] = {EVALSNOOP_EACH_OPCODE(FAMILY_ROW)};

uint64_t evalsnoop_cpython_armed;
EVALSNOOP_TLS PyObject *evalsnoop_cpython_thread_function;

/* The thread's state while it takes or drops the GIL, when CPython's own variable is empty. */
static EVALSNOOP_TLS PyThreadState *changing_state;

/* The linker defines this as the start of the section that tables.h fills. */
extern __attribute__((visibility("hidden"))) struct evalsnoop_dispatch __start_evalsnoop_dispatch;

/* Chains the stubs that these features need; dispatch.h explains. Threads under other GILs run on
 * meanwhile, so the later links are set first, and every entry is valid at all times. */
static void arm(uint64_t features)
{
    const struct evalsnoop_dispatch *tables = &__start_evalsnoop_dispatch;
    evalsnoop_cpython_armed = features;
    evalsnoop_cpython_arm_allocator(features);
    evalsnoop_cpython_arm_shared(features);
    for (int opcode = 0; opcode < EVALSNOOP_OPCODES; opcode++) {
        void *target = tables->handlers[opcode];
        if (!target)
            continue;
        if (features & EVALSNOOP_FEATURE_CALLS && tables->calling[opcode])
            target = tables->calling[opcode];
        __atomic_store_n(&tables->after_counting[opcode], target, __ATOMIC_RELEASE);
        if (features & EVALSNOOP_FEATURE_OPCODES)
            target = tables->counting[opcode];
        __atomic_store_n(&tables->after_site[opcode], target, __ATOMIC_RELEASE);
        if (features & EVALSNOOP_FEATURE_SITES)
            target = tables->sites[opcode];
        __atomic_store_n(&tables->after_stepping[opcode], target, __ATOMIC_RELEASE);
    }
    bool steps = features & EVALSNOOP_STEPPING_FEATURES;
    for (int opcode = 0; opcode < EVALSNOOP_OPCODES; opcode++) {
        if (!tables->handlers[opcode])
            continue;
        int family = families[opcode];
        int stand_in = steps && EVALSNOOP_FUSES(opcode, family) ? family : opcode;
        bool is_stepped =
            EVALSNOOP_KEEPS_BOOKS(opcode) ? features & EVALSNOOP_FEATURE_STEPS : steps;
        void *target = is_stepped ? tables->stepping[stand_in] : tables->after_stepping[opcode];
        __atomic_store_n(&tables->live[opcode], target, __ATOMIC_RELEASE);
        /* This opcode may also do the store that follows it. Its stepping stub reports that store,
         * but the stub does not run on a second dispatch, so the family's plain handler is used
         * then. */
        if (steps && opcode == BINARY_OP_INPLACE_ADD_UNICODE)
            stand_in = family;
        target = tables->handlers[stand_in];
        __atomic_store_n(&tables->after_again[opcode], target, __ATOMIC_RELEASE);
        if (features & EVALSNOOP_FEATURE_SITES)
            target = tables->site_again;
        __atomic_store_n(&tables->again[opcode], target, __ATOMIC_RELEASE);
    }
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
    const PyThreadState *state = changing_state ? changing_state : _PyThreadState_GET();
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

/* A thread of the threading module runs a method of its Thread object, whose `_name` this reads. */
static struct evalsnoop_text thread_name(void)
{
    PyObject *function = evalsnoop_cpython_thread_function;
    if (!function && PyThread_get_thread_ident() == _PyRuntime.main_thread)
        return evalsnoop_string("MainThread");
    if (!function || !PyMethod_Check(function))
        return evalsnoop_string(NULL);
    return evalsnoop_cpython_text_attribute(PyMethod_GET_SELF(function), "_name");
}

void evalsnoop_cpython_take_gil(const void *gil, PyThreadState *state)
{
    changing_state = state;
    evalsnoop_enter(gil);
    changing_state = NULL;
}

void evalsnoop_cpython_drop_gil(PyThreadState *state)
{
    changing_state = state;
    evalsnoop_leave();
    changing_state = NULL;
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

static void *current_state(void)
{
    return _PyThreadState_GET();
}

static unsigned hidden_opcode(const void *code, size_t index)
{
    return (unsigned)EVALSNOOP_OPCODE_AT((PyCodeObject *)code, (int)index);
}

void evalsnoop_cpython_start(void)
{
    struct evalsnoop_adapter adapter = {
        .arm = arm,
        .code_of = code_of,
        .caller_of = caller_of,
        .current_frame = current_frame,
        .current_stack = current_stack,
        .thread_name = thread_name,
    };
    evalsnoop_cpython_share(PY_MINOR_VERSION, current_state, hidden_opcode, &adapter);
    evalsnoop_start(&adapter);
}
