/* The slow paths of CPython's object and memory allocators, taken while allocations are counted.
 * They sit in front of whatever allocator is installed, tracemalloc's included. */
#include "Python.h"

#include "hooks.h"

static inline void *counted(void *block, size_t size)
{
    if (block)
        evalsnoop_count_request(block, size);
    return block;
}

void *evalsnoop_cpython_malloc(size_t size, const PyMemAllocatorEx *allocator)
{
    return size > PY_SSIZE_T_MAX ? NULL : counted(allocator->malloc(allocator->ctx, size), size);
}

/* The caller has ruled out an overflow. */
void *evalsnoop_cpython_calloc(size_t count, size_t size, const PyMemAllocatorEx *allocator)
{
    return counted(allocator->calloc(allocator->ctx, count, size), count * size);
}

void *evalsnoop_cpython_realloc(void *block, size_t size, const PyMemAllocatorEx *allocator)
{
    return size > PY_SSIZE_T_MAX ? NULL
                                 : counted(allocator->realloc(allocator->ctx, block, size), size);
}

/* An object's own length is not set yet, so its size comes from the request just made for it. If
 * there was none, it is from a free list, and of those only tuples vary in size. */
void evalsnoop_cpython_new_object(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    size_t bytes = evalsnoop_size_requested_for(object);
    if (!bytes) {
        bytes = _PyType_PreHeaderSize(type) + (size_t)type->tp_basicsize;
        if (type == &PyTuple_Type)
            bytes += (size_t)Py_SIZE(object) * sizeof(PyObject *);
    }
    evalsnoop_count_object(type, bytes);
}
