/* The offsets at which CPython keeps its objects, beyond those that the stack walker needs. Each is
 * named for a struct and its field, and is in bytes unless said otherwise. One marked "optional" is
 * 0 where a version has no such thing. */
#pragma once

#include "target/image.h"

typedef struct {
    gint32 runtime_gil;     /* optional: the one GIL lies in the runtime */
    gint32 interpreter_gil; /* otherwise each interpreter points to its own */
    gint32 interpreter_modules;
    gint32 interpreter_gc;
    gint32 gil_holder, gil_locked, gil_bytes;
    gint32 gc_generations; /* optional: a free-threaded build has no lists of its objects */
    gint32 gc_generation_bytes, gc_permanent, gc_collecting;

    gint32 thread_native_id; /* optional */
    gint32 thread_bytes, thread_context, thread_dict;
    gint32 thread_loop; /* optional: without it, the running event loop is in the thread's dict */

    gint32 object_bytes;
    gint32 type_name, type_base, type_flags, type_members, type_dict_offset;
    gint32 flag_managed_dict, flag_inline_values; /* optional: bits of a type's flags */
    gint32 keys_kind;                             /* optional: without it, entries have one size */
    gint32 list_items, tuple_items, set_mask, set_table;
    gint32 int_tag_bits; /* optional: an int's size is shifted by this, to make room for its sign */
    gint32 function_module, function_closure;
    gint32 context_variables;

    gint32 frame_object_frame;      /* optional: without it, the object is the frame */
    gint32 generator_frame_pointer; /* optional */
    gint32 generator_frame;         /* otherwise the frame lies within the generator */
    gint32 generator_state;         /* optional */
    gint32 frame_state;             /* otherwise the state is in the frame */
    gint32 state_running;           /* a value; those below it are suspended or not begun */
    gint32 delegating_states;       /* optional: so many states below that one are in an await */
    gint32 delegating_opcode;       /* optional: the next instruction of a frame in an await */
    /* The top of a frame's stack of values is at the pointer, or else at the locals, plus the depth
     * in words. Each is optional. */
    gint32 frame_stack_pointer, frame_stack_depth;
    gint32 awaited_depth; /* in words: how far below the top the awaited object is */
    gint32 exception_state_bytes;
    gint32 lists_tasks; /* a flag: tasks are linked in lists, which .AsyncioDebug describes */

    /* Measured on real objects. The sizes tell whether a process has these very structs. */
    gint32 generator_bytes, coroutine_bytes, async_generator_bytes;
    gint32 future_bytes, task_bytes; /* these and the rest are about _asyncio */
    gint32 future_loop, future_callback, future_callbacks, future_state;
    gint32 task_waiter, task_coroutine, task_name, task_context;
} EsHeapLayout;

/* Call it only for an image that es_layout_of() knows. */
gboolean es_heap_layout_of(const EsImage *image, EsHeapLayout *layout, GError **error);

/* Takes the fields of _asyncio from the version whose futures and tasks have these sizes; early
 * releases of 3.10 still have those of 3.9. FALSE if there is none. */
gboolean es_heap_layout_fit_asyncio(EsHeapLayout *layout, guint64 future_bytes, guint64 task_bytes);

/* The ELF section .AsyncioDebug, in which asyncio describes its lists of tasks from 3.14 on. */
typedef struct {
    guint64 task_bytes, task_name, task_awaited_by, task_is_task, task_awaited_by_is_set;
    guint64 task_coroutine, task_node;
    guint64 interpreter_bytes, interpreter_tasks;
    guint64 thread_bytes, thread_loop, thread_task, thread_tasks;
} EsAsyncioOffsets;

/* Finds that section in the interpreter or in the _asyncio that the process has loaded. FALSE if
 * there is none, or it contradicts `layout`. */
gboolean es_asyncio_offsets_of(guint pid, const EsImage *image, const EsHeapLayout *layout,
                               EsAsyncioOffsets *offsets);
