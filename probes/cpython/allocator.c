/* The slow paths of CPython's object and memory allocators, taken while allocations are counted.
 * They sit in front of whatever allocator is installed, tracemalloc's included. */
#include "Python.h"

#include "../runtime/features/type_cache.h"
#include "allocator.h"
#include "deaths.h"
#include "hooks.h"

#define NO_SIZE_LIMIT ((size_t)PY_SSIZE_T_MAX + 1)

uintptr_t evalsnoop_cpython_counts_allocs;
size_t evalsnoop_cpython_size_limit = NO_SIZE_LIMIT;

static bool follows_lives(void)
{
    return evalsnoop_cpython_armed & EVALSNOOP_FEATURE_LIVE;
}

static inline void *counted(void *block, size_t size)
{
    if (block)
        evalsnoop_count_request(block, size);
    return block;
}

/* If a request fails, each of the next three tries again once the runtime has given back memory of
 * its own. */

void *evalsnoop_cpython_malloc(size_t size, const PyMemAllocatorEx *allocator)
{
    if (size > PY_SSIZE_T_MAX)
        return NULL;
    void *block = allocator->malloc(allocator->ctx, size);
    if (EVALSNOOP_UNLIKELY(!block) && evalsnoop_make_room(size))
        block = allocator->malloc(allocator->ctx, size);
    return counted(block, size);
}

/* The caller has ruled out an overflow. */
void *evalsnoop_cpython_calloc(size_t count, size_t size, const PyMemAllocatorEx *allocator)
{
    void *block = allocator->calloc(allocator->ctx, count, size);
    if (EVALSNOOP_UNLIKELY(!block) && evalsnoop_make_room(count * size))
        block = allocator->calloc(allocator->ctx, count, size);
    return counted(block, count * size);
}

void *evalsnoop_cpython_realloc(void *block, size_t size, const PyMemAllocatorEx *allocator)
{
    if (size > PY_SSIZE_T_MAX)
        return NULL;
    void *moved = allocator->realloc(allocator->ctx, block, size);
    /* Only the growth needs new memory, since a large block grows in place. The old size is not
     * known here, but CPython's containers grow by as little as an eighth. */
    if (EVALSNOOP_UNLIKELY(!moved) && evalsnoop_make_room(block ? size / 16 : size))
        moved = allocator->realloc(allocator->ctx, block, size);
    if (moved && block && evalsnoop_cpython_armed & EVALSNOOP_FREEING_FEATURES)
        evalsnoop_block_freed(block);
    return counted(moved, size);
}

static void free_watched(void *context, void *block)
{
    const PyMemAllocatorEx *allocator = context;
    evalsnoop_block_freed(block);
    allocator->free(allocator->ctx, block);
}

/* A new object's own length is not set yet, so its size comes from the request that was just made
 * for it. If there was none, the object is from a free list, and of those only tuples vary in
 * size. */
EVALSNOOP_INLINE size_t size_of(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    size_t bytes = evalsnoop_size_requested_for(object);
    if (!bytes) {
        bytes = _PyType_PreHeaderSize(type) + (size_t)type->tp_basicsize;
        if (type == &PyTuple_Type)
            bytes += (size_t)Py_SIZE(object) * sizeof(PyObject *);
    }
    return bytes;
}

static Py_NO_INLINE void count_slowly(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    if (!(type->tp_flags & Py_TPFLAGS_HEAPTYPE))
        note_recycled_size(type, _PyType_PreHeaderSize(type) + (size_t)type->tp_basicsize,
                           type == &PyTuple_Type ? sizeof(PyObject *) : 0);
    evalsnoop_count_object(type, size_of(object));
}

static Py_NO_INLINE void follow(PyObject *object)
{
    evalsnoop_object_born(object, Py_TYPE(object), size_of(object));
}

void evalsnoop_cpython_new_object(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    size_t bytes = evalsnoop_size_requested_for(object);
    if (EVALSNOOP_UNLIKELY(follows_lives()))
        follow(object);
    else if (!(bytes ? count_object_quickly(type, bytes)
                     : count_recycled_quickly(type, (size_t *)&((PyVarObject *)object)->ob_size)))
        count_slowly(object);
}

void evalsnoop_cpython_reborn(PyObject *object)
{
    evalsnoop_object_reborn(object, Py_TYPE(object), size_of(object));
}

void evalsnoop_cpython_arm_allocator(uint64_t features)
{
    static PyMemAllocatorEx watchers[] = {{.free = free_watched}, {.free = free_watched}};
    bool allocs = features & EVALSNOOP_FEATURE_ALLOCS,
         frees = features & EVALSNOOP_FREEING_FEATURES;
    evalsnoop_cpython_counts_allocs = allocs;
    evalsnoop_cpython_size_limit = allocs ? 0 : NO_SIZE_LIMIT;
    for (size_t i = 0; i < Py_ARRAY_LENGTH(watchers); i++) {
        watchers[i].ctx = evalsnoop_cpython_allocators[i];
        __atomic_store_n(&evalsnoop_cpython_freers[i],
                         frees ? &watchers[i] : evalsnoop_cpython_allocators[i], __ATOMIC_RELEASE);
    }
    evalsnoop_cpython_arm_deaths(features & EVALSNOOP_FEATURE_LIVE);
}
