/* The offsets at which CPython keeps its threads, frames and code objects. The code that reads them
 * is the same for every version, and only this data differs. */
#pragma once

#include "bpf/builtins.h"
#include "bpf/gil_layout.h"
#include "target/image.h"

/* How to find an attribute of an object. Offsets in bytes; 0 where a version has no such thing. */
typedef struct {
    guint32 frame_locals;
    guint32 int_digits;
    guint32 type_dict_offset; /* where a type says at which offset its objects have their dict */
    guint32 type_shared_keys;
    guint32 dict_before;   /* distance back to the dict pointer; an odd one points to values */
    guint32 values_before; /* distance back from an object to the pointer to its values */
    guint32 values_inline;
    guint32 values_items;
    guint32 dict_keys;
    guint32 dict_values;
    guint32 keys_slots;
    guint32 keys_log2_index_bytes;
    guint32 keys_count;
    guint32 keys_indices;
    guint32 entry_bytes; /* an entry ends with its key and its value */
} EsObjectLayout;

/* How to queue a pending call. Offsets are into an interpreter's state, unless their names begin
 * with another place. */
typedef struct {
    guint32 runtime_initialized, runtime_finalizing, runtime_main;
    guint32 calls, call_bytes, capacity; /* a ring; each entry begins with function and argument */
    guint32 first, next;
    guint32 lock_pointer, calls_to_do, breaker;                      /* up to 3.12 */
    guint32 mutex, count, limit, thread_breaker, thread_breaker_bit; /* from 3.13 */
} EsPendingLayout;

typedef struct {
    struct es_layout walk;
    EsObjectLayout objects;
    EsPendingLayout pending;
    struct es_gil_layout gil;
    const struct es_call_layout *calls;
    const char *opcodes[ES_NO_OPCODE + 1]; /* interned */
} EsLayout;

#define ES_KNOWN_LAYOUTS "releases of CPython 3.9 to 3.15, and on free-threaded 3.14"

/* Fails if the layout is unknown. Equal layouts are equal pointers, and are never freed. */
const EsLayout *es_layout_of(const EsImage *image, GError **error);
