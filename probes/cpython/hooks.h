/* What the patch calls. Each hook either costs nothing while no tracer is attached, or is far from
 * any hot path. version.h holds what differs between versions of CPython. */
#pragma once

#include "evalsnoop/evalsnoop.h"
#include "version.h"

#ifdef Py_GIL_DISABLED
#error "evalsnoop's probes rely on the GIL: build without --disable-gil"
#endif
#ifdef _Py_TIER2
#error "evalsnoop cannot count what the JIT runs: build without --enable-experimental-jit"
#endif

#pragma GCC visibility push(hidden)

/* The features that are armed. */
extern uint64_t evalsnoop_cpython_armed;

/* Nonzero while allocations are counted. A word of its own, to be folded into another test. */
extern uintptr_t evalsnoop_cpython_counts_allocs;

/* Stands in for the allocators' check against PY_SSIZE_T_MAX. While allocations are counted it is
 * 0, so that every request takes the slow path. */
extern size_t evalsnoop_cpython_size_limit;

/* The allocators that PyMem_Free() and PyObject_Free() go through. */
extern const PyMemAllocatorEx *evalsnoop_cpython_freers[2];

/* What the calling thread was started to run, while it runs it. */
extern EVALSNOOP_TLS PyObject *evalsnoop_cpython_thread_function;

void evalsnoop_cpython_start(void);
void evalsnoop_cpython_take_gil(PyThreadState *state, const void *gil);
void evalsnoop_cpython_drop_gil(bool is_final);

void *evalsnoop_cpython_malloc(size_t size, const PyMemAllocatorEx *allocator);
void *evalsnoop_cpython_calloc(size_t count, size_t size, const PyMemAllocatorEx *allocator);
void *evalsnoop_cpython_realloc(void *block, size_t size, const PyMemAllocatorEx *allocator);
void evalsnoop_cpython_new_object(PyObject *object);
void evalsnoop_cpython_reborn(PyObject *object);

/* Where the reference tracer that the program has set is kept. */
struct _reftracer_runtime_state *evalsnoop_cpython_own_tracer(void);

void evalsnoop_cpython_throw(_PyInterpreterFrame *frame);
void evalsnoop_cpython_return(_PyInterpreterFrame *frame);
void evalsnoop_cpython_unwind(_PyInterpreterFrame *frame);
void evalsnoop_cpython_raise(_PyInterpreterFrame *frame);

#pragma GCC visibility pop

#define EVALSNOOP_IF(feature, call)                                  \
    do {                                                             \
        if (EVALSNOOP_UNLIKELY(evalsnoop_cpython_armed & (feature))) \
            call;                                                    \
    } while (0)

#define EVALSNOOP_FORGET(object) EVALSNOOP_IF(~0ULL, evalsnoop_forget(object))

/* The ways into and out of a frame that no stub in stubs.h sees. */
#define EVALSNOOP_THROW(frame) EVALSNOOP_IF(EVALSNOOP_FEATURE_CALLS, evalsnoop_cpython_throw(frame))
#define EVALSNOOP_YIELD(frame) EVALSNOOP_IF(EVALSNOOP_FEATURE_CALLS, evalsnoop_yield(frame))
#define EVALSNOOP_RETURN(frame) \
    EVALSNOOP_IF(EVALSNOOP_FEATURE_CALLS, evalsnoop_cpython_return(frame))
#define EVALSNOOP_DROP_FRAME(frame) \
    EVALSNOOP_IF(EVALSNOOP_FEATURE_CALLS, evalsnoop_drop_frame(frame))

#define EVALSNOOP_DIVERTS(size) EVALSNOOP_UNLIKELY((size) >= evalsnoop_cpython_size_limit)
#define EVALSNOOP_FREE(domain, block) \
    evalsnoop_cpython_freers[(domain)-1]->free(evalsnoop_cpython_freers[(domain)-1]->ctx, block)
