/* What hooks.patch calls from CPython's own source. Each hook either costs nothing while no tracer
 * is attached, or is far from any hot path. version.h holds what differs between versions of
 * CPython. */
#pragma once

#include "evalsnoop/evalsnoop.h"
#include "version.h"

#ifdef Py_GIL_DISABLED
#error "evalsnoop's probes rely on the GIL: build without --disable-gil"
#endif
#if defined(Py_TRACE_REFS) && PY_MINOR_VERSION < 13
#error "evalsnoop's probes rely on the usual object header: build without --with-trace-refs"
#endif
#ifdef _Py_TIER2
#error "evalsnoop cannot count what the JIT runs: build without --enable-experimental-jit"
#endif

#pragma GCC visibility push(hidden)

/* The features that are armed. */
extern uint64_t evalsnoop_cpython_armed;

/* Nonzero while allocations are counted. It is a whole word, so that one `or` adds it to a test
 * that CPython makes anyway. */
extern uintptr_t evalsnoop_cpython_counts_allocs;

/* Stands in for the allocators' check against PY_SSIZE_T_MAX. While allocations are counted it is
 * 0, so that every request takes the slow path. */
extern size_t evalsnoop_cpython_size_limit;

/* CPython's memory and object allocators, and the ones that PyMem_Free() and PyObject_Free() call.
 * These are the same, except while frees are watched. */
extern PyMemAllocatorEx *const evalsnoop_cpython_allocators[2];
extern const PyMemAllocatorEx *evalsnoop_cpython_freers[2];
#define EVALSNOOP_DEFINE_ALLOCATORS()                                               \
    PyMemAllocatorEx *const evalsnoop_cpython_allocators[] = {&_PyMem, &_PyObject}; \
    const PyMemAllocatorEx *evalsnoop_cpython_freers[] = {&_PyMem, &_PyObject};

/* The callable that the calling thread was started with, for as long as that runs. It leads to the
 * thread's name. */
extern EVALSNOOP_TLS PyObject *evalsnoop_cpython_thread_function;

void evalsnoop_cpython_start(void);

/* Call when the GIL has been taken. `state` is the calling thread's. */
void evalsnoop_cpython_take_gil(const void *gil, PyThreadState *state);

/* Call before the GIL is dropped. `state` is the calling thread's, or NULL if that is gone. */
void evalsnoop_cpython_drop_gil(PyThreadState *state);

void *evalsnoop_cpython_malloc(size_t size, const PyMemAllocatorEx *allocator);
void *evalsnoop_cpython_calloc(size_t count, size_t size, const PyMemAllocatorEx *allocator);
void *evalsnoop_cpython_realloc(void *block, size_t size, const PyMemAllocatorEx *allocator);
void evalsnoop_cpython_new_object(PyObject *object);
void evalsnoop_cpython_reborn(PyObject *object);

#if EVALSNOOP_HAS_REFERENCE_TRACER
/* Where the reference tracer that the program has set is kept. */
struct _reftracer_runtime_state *evalsnoop_cpython_own_ref_tracer(void);
#else
extern bool evalsnoop_cpython_wants_deaths;
void evalsnoop_cpython_destroy(PyObject *object);

#define EVALSNOOP_DESTROY(destructor, object)                                               \
    (EVALSNOOP_UNLIKELY(evalsnoop_cpython_wants_deaths) ? evalsnoop_cpython_destroy(object) \
                                                        : (destructor)(object))
#endif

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
#define EVALSNOOP_RAISE(frame) EVALSNOOP_IF(EVALSNOOP_FEATURE_CALLS, evalsnoop_cpython_raise(frame))
#define EVALSNOOP_UNWIND(frame) \
    EVALSNOOP_IF(EVALSNOOP_FEATURE_CALLS, evalsnoop_cpython_unwind(frame))
#define EVALSNOOP_DROP_FRAME(frame) \
    EVALSNOOP_IF(EVALSNOOP_FEATURE_CALLS, evalsnoop_drop_frame(frame))

/* greenlet calls PyThreadState_GetFrame() just before each switch, and nothing else that has a
 * hook. So any call of that function is taken for a possible switch. */
#define EVALSNOOP_MAY_SWITCH() EVALSNOOP_IF(EVALSNOOP_FEATURE_CALLS, evalsnoop_switch())

/* These two go before and after a change of an object's address, size or type. */
#define EVALSNOOP_DIED(object) \
    EVALSNOOP_IF(EVALSNOOP_FEATURE_LIVE, evalsnoop_object_died(object, Py_TYPE(object)))
#define EVALSNOOP_REBORN(object) \
    EVALSNOOP_IF(EVALSNOOP_FEATURE_LIVE, evalsnoop_cpython_reborn(object))

/* An object that was about to be freed has been given a new reference by its finaliser. */
#define EVALSNOOP_REVIVED(object) \
    EVALSNOOP_IF(EVALSNOOP_FEATURE_LIVE, evalsnoop_object_revived(object, Py_TYPE(object)))

/* For _Py_NewReference(). The slow path is out of line, so that the fast one saves no registers. */
#define EVALSNOOP_DEFINE_WATCHED_REFERENCE()                     \
    static Py_NO_INLINE void new_watched_reference(PyObject *op) \
    {                                                            \
        new_reference(op);                                       \
        if (evalsnoop_cpython_counts_allocs)                     \
            evalsnoop_cpython_new_object(op);                    \
    }
#define EVALSNOOP_NEW_REFERENCE(op)                                                              \
    if (EVALSNOOP_UNLIKELY(EVALSNOOP_REFERENCES_ARE_TRACED | evalsnoop_cpython_counts_allocs)) { \
        if (EVALSNOOP_UNLIKELY(EVALSNOOP_REFERENCES_ARE_TRACED)) {                               \
            new_watched_reference(op);                                                           \
        } else {                                                                                 \
            new_reference(op);                                                                   \
            evalsnoop_cpython_new_object(op);                                                    \
        }                                                                                        \
        return;                                                                                  \
    }

/* Whether a request must take the slow path: it is too large, or allocations are counted. */
#define EVALSNOOP_DIVERTS(size) EVALSNOOP_UNLIKELY((size) >= evalsnoop_cpython_size_limit)
#define EVALSNOOP_FREE(domain, block) \
    evalsnoop_cpython_freers[(domain)-1]->free(evalsnoop_cpython_freers[(domain)-1]->ctx, block)
