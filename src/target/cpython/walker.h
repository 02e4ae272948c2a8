/* Reads Python stacks from user space, with the same code (bpf/walk.h) that the sampler's BPF
 * program runs. The process is not stopped, so this suits only threads that are blocked, and
 * objects that the BPF program could not read. */
#pragma once

#include "bpf/profile.h"
#include "target/cpython/layout.h"
#include "target/process/proc.h"

typedef struct {
    struct es_walk walk; /* first, so that a pointer to it is one to the walker */
    const EsLayout *layout;
    EsMemoryReader read;
    int source;
} EsWalker;

/* A code object, copied out of its process. */
typedef struct {
    const char *name; /* interned, as the file is; NULL if it could not be read */
    const char *file;
    guint32 first_line;
    GBytes *lines; /* NULL if the table could not be read */
    gboolean name_cut;
} EsCode;

typedef void (*EsCodeHandler)(EsWalker *walker, void *context);

/* Walks the thread that walker->walk names, into ES_MAX_DEPTH `frames`. `saw_code` is called while
 * each code object is the walker's current one. */
void es_walker_run(EsWalker *walker, struct es_walked_frame *frames, EsCodeHandler saw_code,
                   void *context);

typedef void (*EsBuiltinHandler)(EsWalker *walker, guint64 id, const struct es_builtin *found,
                                 void *context);

/* After es_walker_run(): sets the built-in functions of `stack`, and passes each to `saw`. */
void es_walker_find_builtins(EsWalker *walker, struct es_stack_record *stack, EsBuiltinHandler saw,
                             void *context);

/* The outermost frame of the thread in the oldest interpreter where it has any, or 0. That is where
 * a thread came from that now runs in a subinterpreter. */
guint64 es_walker_first_root(EsWalker *walker);

/* Like es_walker_run(), but reads the shadow stack: the list of its calls that a probed interpreter
 * keeps for the tracer that `token` names. It needs no layout. */
void es_walker_run_shadow(EsWalker *walker, guint64 token, struct es_walked_frame *frames);

/* Takes one frame that the caller has copied, and makes its code object current. FALSE if it is no
 * frame. If the interpreter's own tracebacks would hide it, walker->walk.depth stays 0. */
gboolean es_walker_take_frame(EsWalker *walker, const guint8 bytes[ES_FRAME_BYTES],
                              struct es_walked_frame *frame);

/* Makes the code object at `address` current. FALSE if it was replaced, so its `header` differs. */
gboolean es_walker_revisit(EsWalker *walker, guint64 address, guint64 header);

/* Reads the current code object. What cannot be read is left as it was in `code`. */
void es_walker_read_code(EsWalker *walker, EsCode *code);

/* Renames code made by exec(), such as a dataclass's __init__, after its function. The first takes
 * the texts of es_walk_function_text(), any of which may be NULL. The second reads them itself,
 * from the walker's current frame. */
void es_code_rename(EsCode *code, const char *const texts[ES_FUNCTION_TEXTS]);
void es_walker_rename_code(EsWalker *walker, EsCode *code);

/* A string object's text, interned, or NULL. Sets `cut`, if given, when it is truncated. */
const char *es_walker_text(EsWalker *walker, guint64 object, gboolean *cut);

/* Whether a string object holds just this ASCII text. */
gboolean es_walker_text_is(EsWalker *walker, guint64 object, const char *ascii);

/* Interned UTF-8 for characters of `width` bytes; NULL if the pool is full. */
const char *es_text_decode(const guint8 *characters, gsize size, guint width);
