#include "agent/calls/raises.h"

#include "agent/adapter.h"
#include "agent/calls/running.h"
#include "agent/dispatch/routes.h"
#include "agent/methods.h"
#include "cpython/common/line_table.h"
#include "cpython/common/opcodes.h"
#include "runtime/base/system.h"
#include "runtime/features/per_event.h"

enum {
    PROFILE_TOOL_BIT = 1 << 6, /* the tool of sys.setprofile, which has no use for exceptions */
    PUBLIC_TOOLS = 6,
    SEARCH_WORDS = 4096, /* how far a patch release may have moved the tools, either way */
    EXCEPTION_EVENT = 1, /* PyTrace_EXCEPTION */
};

bool raises_are_wanted;
static bool is_found, has_been_wanted;

/* The end of a loop or of an `await` is no exception of the program's. */
static void report(const struct object *type)
{
    const void *state = cpython.current_thread(), *frame = frame_of_thread(state);
    if (!raises_are_wanted || !evalsnoop_thread.lane || !has_started(frame))
        return;
    unsigned opcode = bytecode_in(frame)[offset_in(frame)];
    if (opcode_roles[opcode] & ROLE_WRAPS)
        opcode = cpython.hidden_opcode(code_in(frame), (size_t)offset_in(frame) / UNIT_BYTES);
    if (opcode_roles[opcode] & ROLE_ITERATES && is_subtype(type, *python.PyExc_StopIteration))
        return;
    adapter_check_mail();
    running_settle(state, frame, true);
    if (is_probed() && running_ends_with(state, frame))
        running_top()->raised_at = line_of_frame(frame);
    evalsnoop_raise(frame, code_in(frame), type);
}

/* From 3.12. The tool is set up by writing to the interpreter. The API would have all code
 * instrumented anew, and cannot be called from where tracers are noticed. */

static struct object *callable;

static struct object *on_raise(struct object *self, struct object *const *arguments, size_t count,
                               struct object *names)
{
    report(type_of(arguments[2]));
    return methods_none();
}

static void monitor(void *interpreter)
{
    struct object **slot = &FIELD(struct object *, interpreter, layout.interpreter_raise_callable);
    uint8_t *tools = &FIELD(uint8_t, interpreter, layout.interpreter_raise_tools);
    if (raises_are_wanted && LOAD(*slot) != callable)
        STORE(*slot, callable);
    if (layout.code_monitors || !(LOAD(*tools) & PROFILE_TOOL_BIT) != raises_are_wanted)
        return;
    if (raises_are_wanted)
        __atomic_fetch_or(tools, PROFILE_TOOL_BIT, __ATOMIC_RELEASE);
    else
        __atomic_fetch_and(tools, (uint8_t)~PROFILE_TOOL_BIT, __ATOMIC_RELEASE);
}

static struct method usual_listing;

/* sys.monitoring._all_events() would show the tool. */
static struct object *on_listing(struct object *module, void *second, void *third)
{
    uint8_t *tools =
        &FIELD(uint8_t, interpreter_of(cpython.current_thread()), layout.interpreter_raise_tools);
    __atomic_fetch_and(tools, (uint8_t)~PROFILE_TOOL_BIT, __ATOMIC_RELEASE);
    struct object *result = usual_listing.function(module, second, third);
    raises_cover_thread();
    return result;
}

/* Naming a tool shows where the names are, and the rest lies just before them. */
static bool find_tools(void)
{
    struct object *monitoring = python.PySys_GetObject("monitoring");
    struct object *name = python.Py_BuildValue("s", "evalsnoop"), *result = NULL;
    int tool = PUBLIC_TOOLS;
    while (monitoring && name && !result && tool--) {
        result = python.PyObject_CallMethod(monitoring, "use_tool_id", "iO", tool, name);
        python.PyErr_Clear();
    }
    struct object **expected = &FIELD(struct object *, interpreter_of(cpython.current_thread()),
                                      layout.interpreter_tool_names) +
                               tool;
    int shift = 0;
    while (result && expected[shift] != name && shift < SEARCH_WORDS)
        shift = shift < 0 ? -shift : -shift - 1;
    bool is_there = result && expected[shift] == name;
    if (is_there) {
        expected[shift] = NULL;
        methods_wrap(python.PyModule_GetDef(monitoring), "_all_events", &usual_listing, on_listing);
        python.Py_DecRef(name);
        layout.interpreter_raise_tools += (uint32_t)(shift * (int)sizeof name);
        layout.interpreter_raise_callable += (uint32_t)(shift * (int)sizeof name);
    } else if (result) {
        python.Py_DecRef(python.PyObject_CallMethod(monitoring, "free_tool_id", "i", tool));
    }
    python.Py_DecRef(result);
    python.Py_DecRef(name);
    python.PyErr_Clear();
    return is_there;
}

/* Before 3.12. A thread's trace function hears of exceptions even while tracing is off. */

typedef int trace_function(void *object, void *frame, int event, struct object *argument);

static trace_function **function_in(const void *state)
{
    return &FIELD(trace_function *, state, layout.thread_trace_function);
}

/* After the function returns, CPython turns tracing on unless it has been removed. So it removes
 * itself. The next thing that happens is that its argument, a tuple, is freed. This object is put
 * in there, and its destructor brings the function back. */
static struct object *fuse;

static void on_fuse_freed(struct object *object)
{
    raises_cover_thread();
}

static void plant_fuse(struct object *tuple)
{
    struct object *type = tuple_item(tuple, 0);
    python.Py_IncRef(fuse);
    FIELD(struct object *, tuple, layout.tuple_items) = fuse;
    python.Py_DecRef(type);
    *function_in(cpython.current_thread()) = NULL;
}

static int trace_alone(void *object, void *frame, int event, struct object *argument)
{
    if (event == EXCEPTION_EVENT) {
        report(tuple_item(argument, 0));
        plant_fuse(argument);
    }
    return 0;
}

/* Each function of the program's gets a wrapper of its own, so nothing need be kept for a thread.
 */
static trace_function *wrapped[4];

static int trace_beside(unsigned index, void *object, void *frame, int event,
                        struct object *argument)
{
    if (event == EXCEPTION_EVENT)
        report(tuple_item(argument, 0));
    int result = wrapped[index](object, frame, event, argument);
    raises_cover_thread();
    return result;
}

#define DEFINE_WRAPPER(index)                                                                 \
    static int wrapper_##index(void *object, void *frame, int event, struct object *argument) \
    {                                                                                         \
        return trace_beside(index, object, frame, event, argument);                           \
    }
DEFINE_WRAPPER(1)
DEFINE_WRAPPER(2)
DEFINE_WRAPPER(3)

static trace_function *const wrappers[] = {trace_alone, wrapper_1, wrapper_2, wrapper_3};
#define WRAPPER_COUNT (sizeof wrappers / sizeof *wrappers)

static trace_function *unwrapped(trace_function *function)
{
    for (size_t i = 0; i < WRAPPER_COUNT; i++)
        if (function == wrappers[i])
            return wrapped[i];
    return function;
}

static trace_function *wrapper_for(trace_function *function)
{
    for (size_t i = 0; i < WRAPPER_COUNT; i++)
        if (wrapped[i] == function || (i && !wrapped[i] && (wrapped[i] = function)))
            return wrappers[i];
    evalsnoop_lose_event();
    return function;
}

/* 3.9 counts the threads that have a trace function. When the program replaces trace_alone(), that
 * count goes wrong. */
static void recount(void *interpreter)
{
    int count = 0;
    for (void *state = python.PyInterpreterState_ThreadHead(interpreter); state;
         state = python.PyThreadState_Next(state))
        count += unwrapped(*function_in(state)) != NULL;
    FIELD(int, interpreter, layout.interpreter_tracing) = count;
}

/* Either way */

void raises_cover(void *interpreter, const void *state)
{
    if (raises_are_wanted && !has_been_wanted)
        has_been_wanted = true;
    if (!is_found || !has_been_wanted)
        return;
    if (layout.minor >= 12) {
        monitor(interpreter);
        return;
    }
    trace_function *present = *function_in(state), *own = unwrapped(present);
    *function_in(state) = raises_are_wanted ? wrapper_for(own) : own;
    if (layout.interpreter_tracing && *function_in(state) != present &&
        (own || FIELD(int, interpreter, layout.interpreter_tracing)))
        recount(interpreter);
}

/* From 3.15 it is each piece of code that says which tools hear of its exceptions. CPython frees
 * what this gives it. */
static void monitor_code(const void *code)
{
    void **monitors = &FIELD(void *, code, layout.code_monitors);
    if (!*monitors) {
        struct evalsnoop_lane *lane = python_step_out();
        *monitors = python.PyMem_Calloc(1, layout.monitors_bytes);
        python_step_in(lane);
    }
    if (!*monitors) {
        evalsnoop_lose_event();
        return;
    }
    FIELD(uint8_t, *monitors, layout.monitors_own) |= PROFILE_TOOL_BIT;
    FIELD(uint8_t, *monitors, layout.monitors_active) |= PROFILE_TOOL_BIT;
}

/* Some of the thread's running code has not been through monitor_code(). */
static EVALSNOOP_TLS bool has_unmonitored_code;

void raises_cover_thread(void)
{
    const void *state = cpython.current_thread();
    if (!state)
        return;
    raises_cover(interpreter_of(state), state);
    if (!has_unmonitored_code)
        return;
    has_unmonitored_code = false;
    for (const void *frame = nearest_started(frame_of_thread(state)); frame;
         frame = caller_of(frame))
        monitor_code(code_in(frame));
}

/* A thread that is only taking the GIL cannot allocate, so its next instruction has to. */
void raises_cover_code(const void *code)
{
    raises_cover_thread();
    if (!layout.code_monitors || !is_found)
        return;
    if (cpython.current_thread()) {
        monitor_code(code);
    } else {
        has_unmonitored_code = true;
        routes_watch_all();
    }
}

static struct method usual_setter;

static struct object *on_hook_set(struct object *module, void *function, void *unused)
{
    struct object *result = usual_setter.function(module, function, unused);
    raises_cover_thread();
    return result;
}

void raises_prepare(void)
{
    static struct lasting_object room;
    static struct lasting_type fuse_type;
    if (layout.minor >= 12) {
        callable = methods_make_callable(&room, on_raise);
    } else {
        fuse = methods_make_mortal(&room, &fuse_type, on_fuse_freed);
        room.body[0] = 0; /* only tuples hold it */
    }
    is_found = layout.minor < 12 || find_tools();
    methods_wrap(methods_of_sys(), layout.minor < 12 ? "settrace" : "setprofile", &usual_setter,
                 on_hook_set);
}

bool raises_can_be_seen(void)
{
    return is_found;
}
