/* CPython as both providers read it: the agent, and the adapter of a probed build.
 *
 * This folder is compiled without CPython's headers, so that one agent serves every version. What
 * differs between versions is data, in `layout`. What it needs of the interpreter is in `cpython`,
 * which the provider fills. */
#pragma once

#include "evalsnoop/evalsnoop.h"

/* The member of that type at `offset` in `base`. */
#define FIELD(type, base, offset) (*(type *)((char *)(base) + (offset)))

/* Offsets in bytes, and a few constants. A field is 0 where a version has no such thing. */
struct layout {
    uint32_t minor, is_free_threaded;
    uint32_t object_type;
    uint32_t runtime_thread; /* before 3.12: the state of the thread that has the GIL */
    /* From 3.13 the first moves between patch releases, so CPython keeps its offset at the second.
     */
    uint32_t runtime_finalizing, runtime_finalizing_offset;
    uint32_t interpreter_gil, interpreter_evaluator, interpreter_tracing;
    uint32_t interpreter_callbacks, interpreter_collecting; /* of its garbage collector */
    /* Of sys.monitoring. The first two are for exceptions, and the tool of sys.setprofile. */
    uint32_t interpreter_raise_tools, interpreter_raise_callable, interpreter_tool_names;
    uint32_t code_monitors, monitors_bytes, monitors_active, monitors_own;
    uint32_t gil_holder, gil_dropped, gil_taken; /* the last two are condition variables */
    uint32_t thread_interpreter, thread_frame, thread_has_cframe, cframe_frame, thread_chunk;
    uint32_t thread_switches; /* a counter that greenlet steps at each switch, among others */
    uint32_t thread_instrumentation, thread_trace_function;
    uint32_t thread_section; /* with no GIL: the innermost of the critical sections that it is in */
    uint32_t frame_previous, frame_code, frame_function, frame_position, frame_owner, frame_state;
    uint32_t frame_globals, frame_locals, frame_stack;
    uint32_t frame_padding;                   /* before 3.11: six bytes that CPython does not use */
    uint32_t frame_block_count, frame_blocks; /* before 3.11: its stack of `try` blocks */
    uint32_t position_scale; /* before 3.11, a frame's position counts units of this many bytes */
    uint32_t owner_generator, owner_entry;
    uint32_t code_name, code_short_name, code_file, code_first_line, code_flags;
    uint32_t code_bytecode, code_first_traceable, code_instrumentation;
    uint32_t code_lines, code_handlers, code_constants, code_argument_count, code_local_count,
        code_stack_size;
    /* With no GIL, each thread runs its own copy of the bytecode. The last is the offset of the
     * thread's own pointer, which lies just before its index. */
    uint32_t code_copies, frame_copy_index, thread_copy_index, thread_own_pointer;
    uint32_t function_name, function_short_name, function_module;
    uint32_t function_code, function_globals, function_closure;
    uint32_t builtin_method, builtin_self, builtin_module, descriptor_method, descriptor_owner;
    uint32_t generator_frame, generator_state, generator_finished;
    uint32_t text_state, text_kind_shift, text_compact_mask, text_ascii_mask;
    uint32_t text_ascii_data, text_compact_data;
    uint32_t bytes_data, tuple_items;
    uint32_t type_qualname;
    /* The attributes of an instance. */
    uint32_t type_dict_offset, type_shared_keys, dict_before, values_before, values_inline;
    uint32_t values_items, keys_log2_index_bytes, keys_count, keys_indices;
    uint32_t thread_context, context_previous, context_variables, context_entered, variable_name;
    uint32_t int_tag_bits; /* from 3.12, an int's size is shifted to make room for its sign */
    uint32_t thread_task;  /* from 3.14 */
    uint32_t task_bytes, task_name, task_context; /* of _asyncio's */
    const char *opcodes; /* words of NUMBER:NAME, then :FAMILY'S NUMBER or +UNITS OF CACHE if any */
};

/* Any Python object, a type included. The size of its header depends on the build. */
struct object;

/* X(name) */
#define CPYTHON_TYPES(X)  \
    X(PyCFunction_Type)   \
    X(PyCMethod_Type)     \
    X(PyCode_Type)        \
    X(PyContextVar_Type)  \
    X(PyDict_Type)        \
    X(PyFunction_Type)    \
    X(PyMethodDescr_Type) \
    X(PyModule_Type)

/* X(name, what it returns, its parameters) */
#define CPYTHON_FUNCTIONS(X)                                                                     \
    X(PyDict_Next, int, (const struct object *, intptr_t *, struct object **, struct object **)) \
    X(PyImport_GetModuleDict, struct object *, (void))                                           \
    X(PyInterpreterState_Main, void *, (void))                                                   \
    X(Py_IsInitialized, int, (void))

#define DECLARE_POINTER(name, result, parameters) result(*name) parameters;
#define DECLARE_TYPE(name) struct object *name;

struct cpython {
    CPYTHON_TYPES(DECLARE_TYPE)
    CPYTHON_FUNCTIONS(DECLARE_POINTER)
    void *(*current_thread)(void);                        /* the calling thread's state, or NULL */
    void (*PyMutex_Unlock)(uint8_t *mutex);               /* needed only with no GIL */
    bool (*is_readable)(const void *base, size_t offset); /* needed only from 3.14 */
    /* The opcode that was compiled at this unit, where sys.monitoring has put one of its own. */
    unsigned (*hidden_opcode)(const void *code, size_t index);
};

#pragma GCC visibility push(hidden)

extern struct layout layout;
extern struct cpython cpython;

/* Fills `layout`. Fails if there is none for that version. */
bool layout_choose(unsigned minor, bool is_free_threaded);

#pragma GCC visibility pop
