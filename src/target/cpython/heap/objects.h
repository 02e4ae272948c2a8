/* Python's basic objects, by their addresses. No code of the process is run, so an attribute is
 * only what an object stores: properties and __getattr__ play no part. Each function takes any
 * address, and gives 0, NULL or nothing if that is not the object it expects. */
#pragma once

#include "target/cpython/heap/heap.h"

typedef struct EsType EsType;
struct EsType {
    guint64 address;
    char name[64]; /* as C has it: with its module for most types of C, without for classes */
    guint64 bytes, flags;
    const EsType *base;
};

/* These never return NULL; what is no type has an empty name. The result lasts for the snapshot. */
const EsType *es_type_at(EsHeap *heap, guint64 address);
const EsType *es_type_of(EsHeap *heap, guint64 object);

/* The type itself or the base of it that has this name, or NULL. */
const EsType *es_type_base(const EsType *type, const char *name);

/* The name without its module, interned. */
const char *es_type_short_name(const EsType *type);

/* Whether it is of just this type. */
gboolean es_object_is(EsHeap *heap, guint64 object, const char *type_name);

/* The first field after the header, which is all that a cell, a weak reference, a float or one of
 * the small wrappers has to say. */
guint64 es_object_field(EsHeap *heap, guint64 object);

/* `name` must be a constant here and in the next two. */
guint64 es_object_attribute(EsHeap *heap, guint64 object, const char *name);
guint64 es_dict_get(EsHeap *heap, guint64 dict, const char *name);

/* The dict of a module that the interpreter has imported. */
guint64 es_module_globals(EsHeap *heap, guint64 interpreter, const char *name);

/* Appends the keys and values of a dict in turn. */
void es_dict_items(EsHeap *heap, guint64 dict, GArray *items);

/* Appends the items of a list, a tuple or a set. FALSE if it is none, or could not be read. */
gboolean es_object_items(EsHeap *heap, guint64 object, GArray *items);

/* Appends the first items of a deque, up to `limit`. FALSE likewise. */
gboolean es_deque_items(EsHeap *heap, guint64 deque, guint64 limit, GArray *items);

/* A function or a bound method that is written in C or compiled by Cython. */
typedef struct {
    char name[32];
    guint64 self;
} EsCFunction;

gboolean es_c_function_read(EsHeap *heap, guint64 object, EsCFunction *function);

/* The text of a str, interned. */
const char *es_object_text(EsHeap *heap, guint64 object);
gboolean es_object_text_is(EsHeap *heap, guint64 object, const char *ascii);

/* An int in decimal digits, which the caller frees. NULL also if it has more than 420 bits. */
char *es_int_text(EsHeap *heap, guint64 object);

/* An int that is not negative and fits. */
guint64 es_int_value(EsHeap *heap, guint64 object);
