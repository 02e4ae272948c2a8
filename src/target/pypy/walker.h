/* Runs bpf/walk_pypy.h from user space. The process is not stopped. */
#pragma once

#include "bpf/pypy.h"
#include "target/process/proc.h"
#include "target/process/sighting.h"

typedef struct {
    struct es_walk walk; /* first, so that a pointer to it is one to the walker */
    const struct es_pypy_layout *layout;
    EsMemoryReader read;
    int source;
    const EsSighting *sighting; /* if set, its copy of the stack is read in place of the stack */
    struct es_pypy_walk state;
} EsPyPyWalker;

/* Walks the thread that walker->walk names, into ES_MAX_DEPTH `frames`. */
void es_pypy_walker_run(EsPyPyWalker *walker, struct es_walked_frame *frames);

/* Texts are interned. */
typedef struct {
    const char *name, *file;
    guint32 first_line;
    gboolean is_cut;
} EsPyPyCode;

/* Finds the code of a walked frame. FALSE if it has been freed, or cannot be read. It adds the
 * slots that it tries to `searched`, and gives up when that comes to a million. */
gboolean es_pypy_walker_read_code(EsPyPyWalker *walker, guint64 key, guint64 *searched,
                                  EsPyPyCode *code);

/* Whether this is the file of the code that starts PyPy, which its tracebacks do not show. */
gboolean es_pypy_is_launcher(const char *file);
