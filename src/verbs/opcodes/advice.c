#include "verbs/opcodes/advice.h"

#include <string.h>

#define MIXED_OWNERS                                                                            \
    "The objects here are of several classes, or their class or its attributes keep changing. " \
    "One class for each place in the code is fastest."
#define MIXED_CALLEES                                                                             \
    "This calls different functions, or different kinds of callable, from one time to the next; " \
    "or a built-in method on an instance of a subclass."
#define ODD_CALLEE                                                                                 \
    "This kind of call has no fast form here: often one with keywords or *args, or of a class or " \
    "an object with __call__."

static const struct advice {
    const char *family, *on_misses, *on_general;
} advice[] = {
    {"LOAD_ATTR", MIXED_OWNERS,
     "This attribute is found in a way that has no fast form, such as through __getattr__, a "
     "descriptor or a metaclass, or on a subclass of a built-in type. In a loop, read it once "
     "beforehand."},
    {"LOAD_METHOD", MIXED_OWNERS,
     "This is no ordinary method: often a callable that the instance holds, or one that "
     "__getattr__ or a descriptor gives."},
    {"STORE_ATTR", MIXED_OWNERS,
     "This attribute is set in a way that has no fast form, such as through __setattr__ or a "
     "property, or on a class or module."},
    {"LOAD_SUPER_ATTR", "The name super, or the class that it is given, is not always the same.",
     "The name super is not the built-in here, or it is not given a class."},
    {"LOAD_GLOBAL", "Names keep being added to or deleted from the module or the built-ins.",
     "The globals or built-ins are no plain dict, or the name is often missing."},
    {"BINARY_OP",
     "The operands change type, as between int and float, or an index is often negative or out of "
     "range. Keeping to one type is fastest.",
     "This operation has no fast form for these operands. Mostly those exist for +, - and * on two "
     "ints or two floats, and for indexing a list, tuple or dict."},
    {"BINARY_SUBSCR",
     "The containers here are of several types, or an index is often negative or out of range.",
     "This container or index has no fast form: often a slice, a negative index, a subclass of "
     "dict or list, or a type written in C."},
    {"STORE_SUBSCR", "The containers here are of several types, or an index is often negative.",
     "Only a plain dict, and a plain list with an index that is not negative, have a fast form."},
    {"COMPARE_OP", "The operands change type, or are ints too large for the fast form.",
     "Only two small ints, two floats, or two strings tested for equality have a fast form; in "
     "3.11, only directly before a branch."},
    {"CONTAINS_OP", "The containers here are of several types.",
     "Only a set or a dict has a fast form. A list or tuple is also searched item by item."},
    {"TO_BOOL",
     "The values that are tested here are of several types, often None and something else. A test "
     "with `is None` needs no conversion.",
     "The truth of this type has no fast form: often a dict, a tuple, or a class with __bool__ or "
     "__len__."},
    {"UNPACK_SEQUENCE", "This unpacks tuples at some times, and lists or other things at others.",
     "Only a plain tuple or list has a fast form; a named tuple or an iterator has none."},
    {"FOR_ITER", "This loop goes over different kinds of iterable from one time to the next.",
     "Only a list, tuple, range or generator has a fast form. Other iterators, as of a dict, zip "
     "or enumerate, cost little more."},
    {"GET_ITER", "This loop goes over different kinds of iterable from one time to the next.",
     "This iterable has to make an iterator in the general way, once for each loop."},
    {"SEND", "This awaits or delegates to different kinds of object.",
     "What is awaited or delegated to is no coroutine or generator, but often a future."},
    {"CALL", MIXED_CALLEES, ODD_CALLEE},
    {"CALL_KW", MIXED_CALLEES, ODD_CALLEE},
    {"CALL_FUNCTION_EX", MIXED_CALLEES, ODD_CALLEE},
    {"PRECALL", MIXED_CALLEES, ODD_CALLEE},
};

static const struct advice *find(const char *family)
{
    for (gsize i = 0; i < G_N_ELEMENTS(advice); i++)
        if (strcmp(advice[i].family, family) == 0)
            return &advice[i];
    return NULL;
}

gboolean es_family_specialises(const char *family)
{
    return find(family) != NULL;
}

const char *es_advice_for(const char *family, gboolean misses)
{
    static const struct advice other = {NULL, "The values here keep changing type.",
                                        "The values here have no fast form."};
    const struct advice *found = find(family) ? find(family) : &other;
    return misses ? found->on_misses : found->on_general;
}
