#include "agent/memory/collections.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/adapter.h"
#include "agent/methods.h"
#include "runtime/base/system.h"

enum {
    SEARCH_WORDS = 32, /* how far a patch release may have moved the list, either way */
};

/* The agent's list for one interpreter. It is never freed, since another thread may be in it. */
struct cover {
    struct cover *next;
    const void *interpreter;
    struct object *displaced; /* the program's list; in 3.9, NULL until gc is imported */
    struct object *callback;
    struct lasting_object list, callable;
};

static struct cover *covers;
static bool is_found, is_debug_build;

static struct object **slot_in(const void *interpreter)
{
    return &FIELD(struct object *, interpreter, layout.interpreter_callbacks);
}

static struct object *list_of(struct cover *cover)
{
    return (struct object *)cover->list.body;
}

static struct cover *find_cover(const void *interpreter)
{
    struct cover *cover = LOAD(covers);
    while (cover && cover->interpreter != interpreter)
        cover = cover->next;
    return cover;
}

/* The callback */

static void complain(struct object *callback)
{
    if (python.PyErr_FormatUnraisable)
        python.PyErr_FormatUnraisable("Exception ignored while calling GC callback %R", callback);
    else
        python.PyErr_WriteUnraisable(callback);
}

static void call_programs_own(struct object *list, struct object *phase, struct object *facts)
{
    for (size_t i = 0; list && i < length_of(list); i++) {
        struct object *callback = python.PySequence_GetItem(list, (intptr_t)i);
        struct object *result =
            callback ? python.PyObject_CallFunctionObjArgs(callback, phase, facts, NULL) : NULL;
        if (!result)
            complain(callback);
        python.Py_DecRef(result);
        python.Py_DecRef(callback);
    }
}

static uint64_t figure(const struct object *facts, const char *name)
{
    struct object *value = entry_of(facts, name);
    return value ? (uint64_t)python.PyLong_AsSsize_t(value) : 0;
}

/* With no GIL, the lists can change places after the collector has seen an empty one. It then has
 * no facts to give. */
static struct object *on_phase(struct object *self, struct object *const *arguments, size_t count,
                               struct object *names)
{
    const struct cover *cover =
        (const struct cover *)((const char *)self - offsetof(struct cover, callable.body));
    struct object *phase = arguments[0], *facts = arguments[1];
    if (!facts)
        return methods_none();
    bool is_start = text_is(text_of(phase), "start");
    if (!is_start)
        evalsnoop_collection_ends((unsigned)figure(facts, "generation"),
                                  figure(facts, "collected"));
    call_programs_own(cover->displaced, phase, facts);
    if (is_start) {
        adapter_housekeep();
        evalsnoop_collection_begins();
    }
    return methods_none();
}

/* Changing the list */

/* An interpreter that ends lets go of its list. What the program's holds must then be finalised. */
static void on_list_freed(struct object *list)
{
    struct cover *cover = (struct cover *)((char *)list - offsetof(struct cover, list.body));
    struct object *programs_own = cover->displaced;
    cover->displaced = NULL;
    python.Py_DecRef(programs_own);
}

/* A debug build asserts that it is a true list, which then has to be immortal. */
static void make_list(struct cover *cover)
{
    static struct lasting_type type;
    struct object *list = is_debug_build ? methods_make_object(&cover->list, python.PyList_Type)
                                         : methods_make_mortal(&cover->list, &type, on_list_freed);
    size_t *members = &FIELD(size_t, list, header_bytes());
    members[0] = members[2] = 1; /* its length and its capacity */
    members[1] = (uintptr_t)&cover->callback;
}

static struct cover *add_cover(const void *interpreter)
{
    int saved = errno;
    struct cover *cover = calloc(1, sizeof *cover);
    errno = saved;
    if (!cover)
        return NULL;
    cover->interpreter = interpreter;
    cover->callback = methods_make_callable(&cover->callable, on_phase);
    cover->next = LOAD(covers);
    while (!__atomic_compare_exchange_n(&covers, &cover->next, cover, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
    return cover;
}

/* If the collector is part of the way through one list, it would go on in the other at that index,
 * and call some of the program's callbacks twice or not at all. */
static bool may_be_calling(const void *interpreter, const struct object *programs_own)
{
    return programs_own && length_of(programs_own) > 1 &&
           FIELD(int, interpreter, layout.interpreter_collecting);
}

bool collections_cover(const void *interpreter, bool is_wanted)
{
    if (!is_found || (!is_wanted && !LOAD(covers)))
        return true;
    struct cover *cover = find_cover(interpreter);
    struct object *present = LOAD(*slot_in(interpreter));
    if (is_wanted == (cover && present == list_of(cover)) || (!present && layout.minor > 9))
        return true;
    if (may_be_calling(interpreter, is_wanted ? present : cover->displaced) ||
        (!cover && !(cover = add_cover(interpreter))))
        return false;
    if (is_wanted) {
        make_list(cover);
        cover->displaced = present;
    }
    STORE(*slot_in(interpreter), is_wanted ? list_of(cover) : cover->displaced);
    return true;
}

/* Importing gc. The module takes whichever list the collector has, and must get the program's. */

static struct method usual_create, usual_execute;

static void mend(struct object *module)
{
    struct cover *cover = find_cover(interpreter_of(cpython.current_thread()));
    if (!cover || !module || type_of(module) != cpython.PyModule_Type)
        return;
    struct object *members = python.PyModule_GetDict(module);
    if (entry_of(members, "callbacks") != list_of(cover))
        return;
    if (!cover->displaced)
        cover->displaced = python.PyList_New(0);
    if (!cover->displaced || python.PyDict_SetItemString(members, "callbacks", cover->displaced))
        python.PyErr_Clear();
}

static struct object *on_create(struct object *self, void *specification, void *unused)
{
    struct object *module = usual_create.function(self, specification, unused);
    mend(module);
    return module;
}

static struct object *on_execute(struct object *self, void *module, void *unused)
{
    struct object *result = usual_execute.function(self, module, unused);
    if (result)
        mend(module);
    return result;
}

/* Finding the list. It follows that of gc.garbage. */

static bool is_list(const struct object *object)
{
    return (uintptr_t)object % sizeof(void *) == 0 &&
           python_is_readable(object, layout.object_type) && type_of(object) == python.PyList_Type;
}

static bool try_shift(int words)
{
    struct object **slot = slot_in(interpreter_of(cpython.current_thread())) + words;
    if (!is_list(slot[-1]) || !(is_list(*slot) || (!*slot && layout.minor == 9)))
        return false;
    layout.interpreter_callbacks += (uint32_t)(words * (int)sizeof *slot);
    layout.interpreter_collecting += (uint32_t)(words * (int)sizeof *slot);
    return true;
}

void collections_prepare(void)
{
    for (int words = 0; words < SEARCH_WORDS && !is_found; words++)
        is_found = try_shift(words) || try_shift(-words);
    is_debug_build = python_symbol("_Py_NegativeRefcount") != NULL;
    const struct object *importer = methods_of_builtin("_imp");
    methods_wrap(importer, "create_builtin", &usual_create, on_create);
    methods_wrap(importer, "exec_builtin", &usual_execute, on_execute);
}

bool collections_can_be_seen(void)
{
    return is_found;
}
