/* Where CPython's lines start, how to find the code of a module, and what is reported between two
 * instructions. The rules for lines are those by which sys.settrace reports them. */
#include "Python.h"

#include "dispatch.h"
#include "lines.h"
#include "names.h"

enum {
    MAX_WRAPPING = 6, /* how deep in classes and decorators a function is looked for */
};

size_t evalsnoop_cpython_count_places(const void *code)
{
    return (size_t)Py_SIZE((PyObject *)code);
}

static void start_line_at(struct evalsnoop_place *places, int length, int index)
{
    if (index >= 0 && index < length)
        places[index].starts = places[index].continues;
}

/* An exception handler can be reached from any line, so it starts its own. The exception table has
 * four numbers for each handler, in six bits to a byte, high bits first. */
static void start_lines_at_handlers(PyCodeObject *code, struct evalsnoop_place *places)
{
    enum {
        HANDLER_FIELD = 2,
        FIELDS = 4
    };
    const unsigned char *table = (const unsigned char *)PyBytes_AS_STRING(code->co_exceptiontable);
    unsigned value = 0, field = 0;
    for (Py_ssize_t i = 0; i < PyBytes_GET_SIZE(code->co_exceptiontable); i++) {
        value = value << 6 | (table[i] & 63);
        if (table[i] & 64)
            continue;
        if (field++ % FIELDS == HANDLER_FIELD && value < (size_t)Py_SIZE(code) &&
            !EVALSNOOP_NEVER_STARTS_LINE(EVALSNOOP_OPCODE_AT(code, (int)value)))
            start_line_at(places, (int)Py_SIZE(code), (int)value);
        value = 0;
    }
}

void evalsnoop_cpython_fill_places(const void *address, struct evalsnoop_place *places)
{
    PyCodeObject *code = (PyCodeObject *)address;
    int length = (int)Py_SIZE(code), first = code->_co_firsttraceable;
    PyCodeAddressRange range;
    _PyCode_InitAddressRange(code, &range);
    for (int i = 0; i < length; i++) {
        int line = _PyCode_CheckLineNumber(i * (int)sizeof(_Py_CODEUNIT), &range);
        places[i].continues = line > 0 ? (uint32_t)line : 0;
    }

    uint32_t line = 0;
    int argument = 0;
    for (int i = first, next; i < length; i = next) {
        int opcode = EVALSNOOP_OPCODE_AT(code, i);
        next = i + EVALSNOOP_LENGTH_AT(code, i);
        if (!EVALSNOOP_NEVER_STARTS_LINE(opcode)) {
            if (places[i].continues != line)
                start_line_at(places, length, i);
            line = places[i].continues;
        }
        argument = (int)((unsigned)argument << 8 | EVALSNOOP_ARGUMENT_AT(code, i));
        if (opcode != EXTENDED_ARG) {
            start_line_at(places, length, evalsnoop_jump_target(opcode, next, argument));
            argument = 0;
        }
    }
    start_lines_at_handlers(code, places);

    for (int i = 0; i < length; i += EVALSNOOP_LENGTH_AT(code, i))
        if (i <= first || EVALSNOOP_ENDS_LINE(EVALSNOOP_OPCODE_AT(code, i)))
            places[i].continues = 0;
}

/* A generated method, such as a dataclass's, can be named only while it runs, so it must not be
 * mapped before. */
static bool awaits_its_name(const PyCodeObject *code)
{
    return evalsnoop_cpython_starts_with(code->co_filename, "<") &&
           (evalsnoop_cpython_starts_with(code->co_qualname, "__") ||
            evalsnoop_cpython_starts_with(code->co_qualname, "<lambda>"));
}

static void map_nested(PyCodeObject *code, int depth)
{
    evalsnoop_map_code(code);
    for (Py_ssize_t i = 0; depth < 100 && i < PyTuple_GET_SIZE(code->co_consts); i++) {
        PyCodeObject *nested = (PyCodeObject *)PyTuple_GET_ITEM(code->co_consts, i);
        if (PyCode_Check(nested) && !awaits_its_name(nested))
            map_nested(nested, depth + 1);
    }
}

/* A search of a module's globals for the functions that it defines. */
struct search {
    PyObject *globals, *module, *file;
    int depth;
};

static int search_object(PyObject *object, void *context);

static void search_values(PyObject *dictionary, struct search *search)
{
    Py_ssize_t position = 0;
    PyObject *value;
    while (dictionary && PyDict_Next(dictionary, &position, NULL, &value))
        search_object(value, search);
}

/* A decorator's wrapper has what it wraps in a cell or an attribute. */
static int search_wrapped(PyObject *object, void *search)
{
    if (PyDict_CheckExact(object) && PyDict_GET_SIZE(object) < 32)
        search_values(object, search);
    return search_object(object, search);
}

/* Whether the code was generated for the module, as a dataclass's methods are. It then shares the
 * module's globals but not its file. */
static bool is_generated_beside(const PyCodeObject *code, PyObject *file)
{
    return evalsnoop_cpython_starts_with(code->co_filename, "<") &&
           PyUnicode_Compare(code->co_filename, file) != 0;
}

static int search_object(PyObject *object, void *context)
{
    struct search inner = *(struct search *)context;
    if (!object || ++inner.depth > MAX_WRAPPING)
        return 0;
    PyTypeObject *type = Py_TYPE(object);
    if (PyFunction_Check(object)) {
        PyFunctionObject *function = (PyFunctionObject *)object;
        PyCodeObject *code = (PyCodeObject *)function->func_code;
        if (function->func_globals == inner.globals && !is_generated_beside(code, inner.file) &&
            !awaits_its_name(code))
            map_nested(code, 0);
        for (Py_ssize_t i = 0;
             function->func_closure && i < PyTuple_GET_SIZE(function->func_closure); i++) {
            PyObject *held = PyCell_GET(PyTuple_GET_ITEM(function->func_closure, i));
            if (held && !PyType_Check(held))
                search_object(held, &inner);
        }
    } else if (PyType_Check(object)) {
        PyObject *members = ((PyTypeObject *)object)->tp_dict;
        PyObject *module = evalsnoop_cpython_entry(members, "__module__");
        if (module && module == inner.module && evalsnoop_first_sight(members))
            search_values(members, &inner);
    } else if (type->tp_descr_get && PyObject_IS_GC(object) && type->tp_traverse) {
        type->tp_traverse(object, search_wrapped, &inner);
    }
    return 0;
}

/* A module's own code holds all its functions as constants. But if it was imported before tracing
 * began, that code is gone, and they can only be found through its globals. */
void evalsnoop_cpython_map_neighbours(const void *address)
{
    const _PyInterpreterFrame *frame = address;
    PyObject *globals = frame->f_globals;
    map_nested(EVALSNOOP_CODE_OF(frame), 0);
    if (evalsnoop_first_sight(globals))
        search_values(globals,
                      &(struct search){globals, evalsnoop_cpython_entry(globals, "__name__"),
                                       EVALSNOOP_CODE_OF(frame)->co_filename, 0});
}

static void report_c_call(_PyInterpreterFrame *frame, PyObject *callable)
{
    const PyMethodDef *definition;
    PyTypeObject *owner = NULL;
    struct evalsnoop_description description = {.line = 0};
    if (PyCFunction_Check(callable)) {
        PyCFunctionObject *function = (PyCFunctionObject *)callable;
        definition = function->m_ml;
        if (function->m_self && !PyModule_Check(function->m_self))
            owner = PyType_Check(function->m_self) ? (PyTypeObject *)function->m_self
                                                   : Py_TYPE(function->m_self);
        description.file = evalsnoop_cpython_text(function->m_module);
    } else if (Py_IS_TYPE(callable, &PyMethodDescr_Type)) {
        definition = ((PyMethodDescrObject *)callable)->d_method;
        owner = PyDescr_TYPE(callable);
    } else {
        return;
    }
    char name[256];
    if (owner)
        evalsnoop_cpython_describe_type(owner, &description);
    snprintf(name, sizeof name, "%.120s%s%s", owner ? _PyType_Name(owner) : "", owner ? "." : "",
             definition->ml_name);
    description.name = (struct evalsnoop_text){name, strlen(name), 0};
    evalsnoop_c_call(frame, &description);
}

/* Whether a BINARY_OP_INPLACE_ADD_UNICODE will do the store that follows it, and skip that
 * instruction. The store may start a line, which must still be counted. */
static bool will_skip_store(_PyInterpreterFrame *frame, const _Py_CODEUNIT *store, PyObject **stack)
{
    return PyUnicode_CheckExact(stack[-1]) && PyUnicode_CheckExact(stack[-2]) &&
           frame->localsplus[_Py_OPARG(*store)] == stack[-2];
}

void evalsnoop_cpython_step(_PyInterpreterFrame *frame, const _Py_CODEUNIT *here, PyObject **stack,
                            int opcode, int oparg)
{
    if (EVALSNOOP_IS_BOOKKEEPING(frame)) {
        evalsnoop_step_aside(opcode);
        return;
    }
    PyCodeObject *code = EVALSNOOP_CODE_OF(frame);
    struct evalsnoop_step step = {frame,
                                  code,
                                  _PyCode_CODE(code),
                                  here,
                                  EVALSNOOP_PREVIOUS(frame, here),
                                  sizeof *here,
                                  EVALSNOOP_IS_WRAPPER(opcode) ? EVALSNOOP_NO_OPCODE
                                                               : (unsigned)opcode};
    evalsnoop_step(&step);
    const _Py_CODEUNIT *store = here + 1 + INLINE_CACHE_ENTRIES_BINARY_OP;
    if (opcode == BINARY_OP_INPLACE_ADD_UNICODE && will_skip_store(frame, store, stack)) {
        step.previous = here;
        step.here = store;
        step.opcode = EVALSNOOP_NO_OPCODE;
        evalsnoop_step(&step);
    }
    if (evalsnoop_cpython_armed & EVALSNOOP_FEATURE_TRACE_C_CALLS && !evalsnoop_ignores(code)) {
        PyObject *callable = evalsnoop_callable(evalsnoop_cpython_families[opcode], oparg, stack);
        if (callable)
            report_c_call(frame, callable);
    }
}
