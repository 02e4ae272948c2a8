/* The CPython that the agent finds itself in: its C API, looked up by name, and the offsets of its
 * version. The agent is built without CPython's headers, so that one file serves every version. */
#pragma once

#include "evalsnoop/evalsnoop.h"
#include "module.h"

/* The member of that type at `offset` in `base`. */
#define FIELD(type, base, offset) (*(type *)((char *)(base) + (offset)))

/* The next six are the same in every version that has a GIL. */

struct object {
    intptr_t references;
    struct type *type;
    intptr_t size; /* only in objects that vary in size */
};

struct method {
    const char *name;
    struct object *(*function)(struct object *self, void *second, void *third);
    int flags;
    const char *doc;
};

struct attribute {
    const char *name;
    struct object *(*get)(struct object *self, void *closure);
    void *set, *doc, *closure;
};

struct type {
    struct object head;
    const char *name;
    intptr_t basic_size, item_size;
    void (*dealloc)(struct object *object);
    void *before_flags[14];
    unsigned long flags;
    void *before_next[6];
    struct object *(*next)(struct object *self);
    struct method *methods;
    void *members;
    struct attribute *attributes;
    struct type *base;
    struct object *dict;
    void *before_finalize[15];
    void (*finalize)(struct object *object);
};

struct allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *block, size_t size);
    void (*free)(void *context, void *block);
};

struct builtin_module {
    const char *name;
    struct object *(*create)(void);
};

enum {
    TYPE_HAS_PREHEADER = 1 << 3 | 1 << 4,
    TYPE_IS_HEAP = 1 << 9,
    TYPE_HAS_GC = 1 << 14,
    TYPE_IS_TEXT = 1 << 28,
};

/* Offsets in bytes, and a few constants. A field is 0 where a version has no such thing. */
struct layout {
    uint32_t minor;
    uint32_t interpreter_gil, interpreter_evaluator;
    uint32_t gil_holder, gil_dropped, gil_taken; /* the last two are condition variables */
    uint32_t thread_interpreter, thread_frame, thread_has_cframe, cframe_frame, thread_chunk;
    uint32_t thread_switches; /* a counter that greenlet steps at each switch, among others */
    uint32_t thread_instrumentation;
    uint32_t frame_previous, frame_code, frame_function, frame_position, frame_owner, frame_state;
    uint32_t owner_generator, owner_entry;
    uint32_t code_name, code_short_name, code_file, code_first_line, code_flags;
    uint32_t code_bytecode, code_first_traceable, code_instrumentation;
    uint32_t function_name, function_short_name, function_module;
    uint32_t generator_frame, generator_state, generator_finished;
    uint32_t text_state, text_kind_shift, text_compact_mask, text_ascii_mask;
    uint32_t text_ascii_data, text_compact_data;
    uint32_t type_qualname;
    const char *opcodes; /* words of NUMBER:NAME, or of NUMBER:NAME:FAMILY'S NUMBER */
};

typedef void destructor(struct object *object);
typedef int reference_tracer(struct object *object, int event, void *data);
typedef struct object *frame_evaluator(void *thread, void *frame, int is_thrown);

/* X(the first minor version that has it, name, what it returns, its parameters) */
#define PYTHON_FUNCTIONS(X)                                                                       \
    X(9, PyBytes_AsString, const char *, (struct object *))                                       \
    X(9, PyCFunction_NewEx, struct object *, (struct method *, struct object *, struct object *)) \
    X(9, PyDict_Next, int, (struct object *, intptr_t *, struct object **, struct object **))     \
    X(9, PyErr_Clear, void, (void))                                                               \
    X(9, PyErr_Fetch, void, (struct object **, struct object **, struct object **))               \
    X(9, PyErr_Occurred, struct object *, (void))                                                 \
    X(9, PyErr_Restore, void, (struct object *, struct object *, struct object *))                \
    X(9, PyEval_EvalCode, struct object *, (struct object *, struct object *, struct object *))   \
    X(9, PyEval_RestoreThread, void, (void *))                                                    \
    X(9, PyEval_SaveThread, void *, (void))                                                       \
    X(9, PyImport_AddModule, struct object *, (const char *))                                     \
    X(9, PyInterpreterState_Head, void *, (void))                                                 \
    X(9, PyInterpreterState_Main, void *, (void))                                                 \
    X(9, PyInterpreterState_Next, void *, (void *))                                               \
    X(9, PyMem_Free, void, (void *))                                                              \
    X(9, PyMem_GetAllocator, void, (int, struct allocator *))                                     \
    X(9, PyMem_Malloc, void *, (size_t))                                                          \
    X(9, PyMem_SetAllocator, void, (int, struct allocator *))                                     \
    X(9, PyModule_GetDef, struct object *, (struct object *))                                     \
    X(9, PyObject_Free, void, (void *))                                                           \
    X(9, PyObject_GC_IsFinalized, int, (struct object *))                                         \
    X(9, PyObject_GetAttrString, struct object *, (struct object *, const char *))                \
    X(9, PyObject_Malloc, void *, (size_t))                                                       \
    X(9, PyThreadState_Get, void *, (void))                                                       \
    X(9, PyThreadState_GetFrame, struct object *, (void *))                                       \
    X(9, Py_AtExit, int, (void (*)(void)))                                                        \
    X(9, Py_BuildValue, struct object *, (const char *, ...))                                     \
    X(9, Py_CompileString, struct object *, (const char *, const char *, int))                    \
    X(9, Py_DecRef, void, (struct object *))                                                      \
    X(9, Py_EnterRecursiveCall, int, (const char *))                                              \
    X(9, Py_IncRef, void, (struct object *))                                                      \
    X(9, Py_LeaveRecursiveCall, void, (void))                                                     \
    X(9, _PyEval_EvalFrameDefault, struct object *, (void *, void *, int))                        \
    X(11, PyFrame_GetGenerator, struct object *, (struct object *))                               \
    X(11, PyThreadState_EnterTracing, void, (void *))                                             \
    X(11, PyThreadState_LeaveTracing, void, (void *))                                             \
    X(11, Py_GETENV, const char *, (const char *))                                                \
    X(13, PyRefTracer_GetTracer, reference_tracer *, (void **))                                   \
    X(13, PyRefTracer_SetTracer, int, (reference_tracer *, void *))

/* X(name, type) */
#define PYTHON_DATA(X)                           \
    X(PyAsyncGen_Type, struct type)              \
    X(PyCode_Type, struct type)                  \
    X(PyCoro_Type, struct type)                  \
    X(PyFrame_Type, struct type)                 \
    X(PyGen_Type, struct type)                   \
    X(PyImport_Inittab, struct builtin_module *) \
    X(PyModuleDef_Type, struct type)             \
    X(PyTraceBack_Type, struct type)             \
    X(PyTuple_Type, struct type)                 \
    X(PyType_Type, struct type)                  \
    X(_PyRuntime, void)

#define DECLARE_FUNCTION(since, name, result, parameters) result(*name) parameters;
#define DECLARE_DATA(name, type) type *name;

struct python {
    PYTHON_FUNCTIONS(DECLARE_FUNCTION)
    PYTHON_DATA(DECLARE_DATA)
    void *(*current_thread)(void); /* the calling thread's state, or NULL */
    struct module module;          /* the file that holds the interpreter */
    void *scope;                   /* for dlsym() */
};

#pragma GCC visibility push(hidden)

extern struct python python;
extern struct layout layout;

/* Fills the two above. It works before the interpreter has started. Returns EVALSNOOP_VERDICT_NONE,
 * or the refusal. */
enum evalsnoop_verdict python_find(const void *within);

/* One of the interpreter's exported symbols, or NULL. */
void *python_symbol(const char *name);

/* The entry of that name in a table of methods, or NULL. */
struct method *python_method(struct method *methods, const char *name);

bool python_has_subinterpreters(void);

#pragma GCC visibility pop
