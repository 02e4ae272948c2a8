/* The C API of the CPython that the agent finds itself in, looked up by name. */
#pragma once

#include "cpython/common/module.h"
#include "cpython/common/objects.h"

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

typedef int reference_tracer(struct object *object, int event, void *data);
typedef struct object *frame_evaluator(void *thread, void *frame, int is_thrown);

/* X(the first minor version that has it, name, what it returns, its parameters) */
#define PYTHON_FUNCTIONS(X)                                                                        \
    X(9, PyBytes_AsString, const char *, (struct object *))                                        \
    X(9, PyCFunction_NewEx, struct object *, (struct method *, struct object *, struct object *))  \
    X(9, PyCompile_OpcodeStackEffect, int, (int, int))                                             \
    X(9, PyDict_SetItemString, int, (struct object *, const char *, struct object *))              \
    X(9, PyErr_Clear, void, (void))                                                                \
    X(9, PyErr_Fetch, void, (struct object **, struct object **, struct object **))                \
    X(9, PyErr_Occurred, struct object *, (void))                                                  \
    X(9, PyErr_Restore, void, (struct object *, struct object *, struct object *))                 \
    X(9, PyErr_WriteUnraisable, void, (struct object *))                                           \
    X(9, PyEval_EvalCode, struct object *, (struct object *, struct object *, struct object *))    \
    X(9, PyEval_RestoreThread, void, (void *))                                                     \
    X(9, PyEval_SaveThread, void *, (void))                                                        \
    X(9, PyGILState_GetThisThreadState, void *, (void))                                            \
    X(9, PyImport_AddModule, struct object *, (const char *))                                      \
    X(9, PyInterpreterState_Head, void *, (void))                                                  \
    X(9, PyInterpreterState_Main, void *, (void))                                                  \
    X(9, PyInterpreterState_Next, void *, (void *))                                                \
    X(9, PyInterpreterState_ThreadHead, void *, (void *))                                          \
    X(9, PyList_New, struct object *, (intptr_t))                                                  \
    X(9, PyLong_AsSsize_t, intptr_t, (struct object *))                                            \
    X(9, PyMem_Calloc, void *, (size_t, size_t))                                                   \
    X(9, PyMem_Free, void, (void *))                                                               \
    X(9, PyMem_GetAllocator, void, (int, struct allocator *))                                      \
    X(9, PyMem_Malloc, void *, (size_t))                                                           \
    X(9, PyMem_SetAllocator, void, (int, struct allocator *))                                      \
    X(9, PyModule_GetDef, struct object *, (struct object *))                                      \
    X(9, PyModule_GetDict, struct object *, (struct object *))                                     \
    X(9, PyObject_CallFunctionObjArgs, struct object *, (struct object *, ...))                    \
    X(9, PyObject_CallMethod, struct object *, (struct object *, const char *, const char *, ...)) \
    X(9, PyObject_Free, void, (void *))                                                            \
    X(9, PyObject_GC_IsFinalized, int, (struct object *))                                          \
    X(9, PyObject_GetAttrString, struct object *, (struct object *, const char *))                 \
    X(9, PyObject_Malloc, void *, (size_t))                                                        \
    X(9, PySequence_GetItem, struct object *, (struct object *, intptr_t))                         \
    X(9, PySys_GetObject, struct object *, (const char *))                                         \
    X(9, PyThreadState_Get, void *, (void))                                                        \
    X(9, PyThreadState_GetFrame, struct object *, (void *))                                        \
    X(9, PyThreadState_Next, void *, (void *))                                                     \
    X(9, PyThread_get_thread_native_id, unsigned long, (void))                                     \
    X(9, PyTraceMalloc_Track, int, (unsigned, const void *, size_t))                               \
    X(9, PyTraceMalloc_Untrack, int, (unsigned, const void *))                                     \
    X(9, Py_AtExit, int, (void (*)(void)))                                                         \
    X(9, Py_BuildValue, struct object *, (const char *, ...))                                      \
    X(9, Py_CompileString, struct object *, (const char *, const char *, int))                     \
    X(9, Py_DecRef, void, (struct object *))                                                       \
    X(9, Py_EnterRecursiveCall, int, (const char *))                                               \
    X(9, Py_IncRef, void, (struct object *))                                                       \
    X(9, Py_IsInitialized, int, (void))                                                            \
    X(9, Py_LeaveRecursiveCall, void, (void))                                                      \
    X(9, _PyEval_EvalFrameDefault, struct object *, (void *, void *, int))                         \
    X(11, PyCode_GetCode, struct object *, (const void *))                                         \
    X(11, PyFrame_GetGenerator, struct object *, (struct object *))                                \
    X(11, PyThreadState_EnterTracing, void, (void *))                                              \
    X(11, PyThreadState_LeaveTracing, void, (void *))                                              \
    X(11, Py_GETENV, const char *, (const char *))                                                 \
    X(14, PyErr_FormatUnraisable, void, (const char *, ...))                                       \
    X(14, PyMutex_Unlock, void, (uint8_t *))                                                       \
    X(13, PyRefTracer_GetTracer, reference_tracer *, (void **))                                    \
    X(13, PyRefTracer_SetTracer, int, (reference_tracer *, void *))

/* X(name, type) */
#define PYTHON_DATA(X)                           \
    X(PyAsyncGen_Type, struct object)            \
    X(PyCoro_Type, struct object)                \
    X(PyExc_StopIteration, struct object *)      \
    X(PyFrame_Type, struct object)               \
    X(PyGen_Type, struct object)                 \
    X(PyImport_Inittab, struct builtin_module *) \
    X(PyList_Type, struct object)                \
    X(PyModuleDef_Type, struct object)           \
    X(PyTraceBack_Type, struct object)           \
    X(PyTuple_Type, struct object)               \
    X(PyType_Type, struct object)                \
    X(_Py_NoneStruct, struct object)             \
    X(_PyRuntime, void)

#define DECLARE_FUNCTION(since, name, result, parameters) result(*name) parameters;
#define DECLARE_DATA(name, type) type *name;

struct python {
    PYTHON_FUNCTIONS(DECLARE_FUNCTION)
    PYTHON_DATA(DECLARE_DATA)
    struct module module;    /* the file that holds the interpreter */
    void *const *finalizing; /* the state of the thread that has begun to shut it down, or NULL */
    void *scope;             /* for dlsym() */
};

#pragma GCC visibility push(hidden)

extern struct python python;

/* Fills `python`, `cpython` and `layout`. It works before the interpreter has started. Returns
 * EVALSNOOP_VERDICT_NONE, or the refusal. */
enum evalsnoop_verdict python_find(const void *within);

/* One of the interpreter's exported symbols, or NULL. */
void *python_symbol(const char *name);

bool python_has_subinterpreters(void);

/* CPython may allocate or block in what is called between these two. So meanwhile the thread looks
 * to every hook as if it were outside its lane. */
struct evalsnoop_lane *python_step_out(void);
void python_step_in(struct evalsnoop_lane *lane);

size_t python_references(const struct object *object);

/* Whether a word at that address can be read. It costs a system call. */
bool python_is_readable(const void *base, size_t offset);

static inline void *interpreter_of(const void *state)
{
    return FIELD(void *, state, layout.thread_interpreter);
}

#pragma GCC visibility pop
