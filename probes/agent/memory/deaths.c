/* The reference tracer tells of most deaths. This file closes its gaps. Reporting a death twice
 * does no harm, since the runtime counts only the first.
 *
 * - It tells before the finaliser runs, and says nothing if that revives the object. So an object
 *   with a finaliser counts as dead only when the allocator gets its block back.
 * - In 3.14.0 and some later releases it misses what the trashcan frees: the containers that die
 *   when the C stack is nearly full, as at the bottom of a long chain. These too are found in their
 *   blocks. Those that go to a free list instead are seen by stand-ins for their types'
 *   destructors, or else when they are used again.
 * - It knows nothing of an assignment to __class__, so the setter has a stand-in.
 * - Before 3.13.3 it misses whatever the eval loop frees, numbers included. Those reach their free
 *   lists past every hook, so objects are not followed there. The report says so; see
 *   src/verbs/allocs/notes.c. */
#include "agent/memory/deaths.h"

#include <string.h>

#include "agent/memory/births.h"
#include "cpython/common/stand_ins.h"
#include "runtime/base/system.h"
#include "runtime/features/live.h"

enum {
    FIRST_EXACT_VERSION = 0x030d0300, /* as in Py_Version */
    MAX_BYTES_BEFORE = 32,            /* see bytes_before() */
    SMALLEST_BLOCK = 16,
    SMALLEST_PAGE = 4096,
};

typedef int setter(struct object *self, struct object *value, void *closure);

static bool is_exact, is_following;
static const struct object *asend_type;
static void *free_with_gc; /* PyObject_GC_Del() */

static EVALSNOOP_TLS struct {
    /* The latest object that was reported dead, and the latest that was left for its block. */
    const struct object *dead, *doomed;
    const void *ended_lane;
} local;

static __attribute__((noinline, cold)) void end_lane(void)
{
    if (local.ended_lane == evalsnoop_thread.lane)
        return;
    local.ended_lane = evalsnoop_thread.lane;
    evalsnoop_finalizing();
}

/* No hook marks the end of the program, so it is noticed at the first death after it. */
EVALSNOOP_INLINE bool has_program_ended(void)
{
    if (!EVALSNOOP_UNLIKELY(*python.finalizing))
        return false;
    end_lane();
    return true;
}

EVALSNOOP_INLINE void report(const struct object *object)
{
    assume_gil();
    if (!has_program_ended())
        evalsnoop_object_died(object, type_of(object));
}

/* The one type of CPython's with both a finaliser and a free list only warns in that finaliser. */
static __attribute__((noinline)) void report_unless_revivable(struct object *object)
{
    const struct object *type = type_of(object);
    void *release = slots_of(type)->free;
    if (type == asend_type || (release != free_with_gc && release != python.PyObject_Free)) {
        report(object);
        return;
    }
    local.dead = NULL;
    local.doomed = object;
}

void deaths_of_object(struct object *object)
{
    assume_gil();
    const struct slots *slots = slots_of(type_of(object));
    local.dead = object;
    if (EVALSNOOP_UNLIKELY((uintptr_t)slots->finalize | (uintptr_t)slots->del))
        report_unless_revivable(object);
    else
        report(object);
}

void deaths_forget_latest(void)
{
    local.dead = NULL;
}

void deaths_before_reuse(struct object *object)
{
    report(object);
}

/* Blocks */

static bool is_type(const struct object *type)
{
    size_t flags_offset = (size_t)((char *)&slots_of(type)->flags - (const char *)type);
    return python_is_readable(type, layout.object_type) && python_is_readable(type, flags_offset) &&
           python_is_readable(type_of(type), flags_offset) && has_flag(type, TYPE_IS_TYPE);
}

/* An extension may have freed an object past every hook, and then something else is where the
 * runtime believes it to be. So nothing is taken for an object before it has been checked. */
static bool is_object(const struct object *object, const void *block)
{
    if (object == local.doomed)
        return true;
    if ((uintptr_t)object / SMALLEST_PAGE != (uintptr_t)block / SMALLEST_PAGE &&
        !python_is_readable(object, layout.object_type))
        return false;
    const struct object *type = type_of(object);
    size_t index = evalsnoop_cache_index(type, EVALSNOOP_TYPE_CACHE_SIZE);
    return type && (evalsnoop_thread.counters->types[index] == type || is_type(type));
}

/* The object may as well be that of the next block. */
static __attribute__((noinline)) void report_if_inside(const struct object *object,
                                                       const void *block)
{
    if (is_object(object, block) && (const char *)object - bytes_before(type_of(object)) == block)
        report(object);
    if (object == local.doomed)
        local.doomed = NULL;
}

void deaths_in_block(const void *block)
{
    bool is_reported = (uintptr_t)local.dead - (uintptr_t)block <= SMALLEST_BLOCK;
    local.dead = NULL;
    if (is_reported || !is_following)
        return;
    const struct object *object = evalsnoop_live_first(block, MAX_BYTES_BEFORE);
    if (EVALSNOOP_UNLIKELY(object))
        report_if_inside(object, block);
}

void deaths_of_block(const void *block)
{
    if (!has_program_ended())
        evalsnoop_block_freed(block);
}

/* Stand-ins */

/* X(symbol): the types of containers that have free lists, as far as they are exported. */
#define RECYCLED_TYPES(X) \
    X(PyCFunction_Type)   \
    X(PyCMethod_Type)     \
    X(PyContext_Type)     \
    X(PyDict_Type)        \
    X(PyListIter_Type)    \
    X(PyList_Type)        \
    X(PyMethod_Type)      \
    X(PySlice_Type)       \
    X(PyTupleIter_Type)   \
    X(PyTuple_Type)       \
    X(_PyAsyncGenASend_Type)

#define DEFINE_DESTRUCTOR(symbol)                        \
    static destructor *free_##symbol;                    \
    static void on_freed_##symbol(struct object *object) \
    {                                                    \
        if (EVALSNOOP_UNLIKELY(object != local.dead))    \
            report_and_free(object, free_##symbol);      \
        else                                             \
            free_##symbol(object);                       \
    }

static __attribute__((noinline)) void report_and_free(struct object *object, destructor *usual)
{
    report(object);
    usual(object);
}

RECYCLED_TYPES(DEFINE_DESTRUCTOR)

static void watch_destructor(const char *symbol, destructor **usual, destructor *stand_in)
{
    const struct object *type = python_symbol(symbol);
    if (type)
        STAND_IN(EVALSNOOP_FEATURE_LIVE, slots_of(type)->dealloc, *usual, stand_in);
}

static setter *set_class;

/* The old type may be freed by the assignment, so the object leaves it first. */
static int on_set_class(struct object *self, struct object *value, void *closure)
{
    report(self);
    int result = set_class(self, value, closure);
    if (!has_program_ended())
        evalsnoop_object_revived(self, type_of(self));
    return result;
}

static void watch_classes(void)
{
    struct attribute *attribute = slots_of(slots_of(python.PyType_Type)->base)->attributes;
    for (; attribute->name; attribute++)
        if (strcmp(attribute->name, "__class__") == 0)
            STAND_IN(EVALSNOOP_FEATURE_LIVE, attribute->set, set_class, on_set_class);
}

void deaths_watch(void)
{
    const unsigned long *version = python_symbol("Py_Version");
    is_exact = version && *version >= FIRST_EXACT_VERSION && !layout.is_free_threaded;
    if (!is_exact)
        return;
    asend_type = python_symbol("_PyAsyncGenASend_Type");
    free_with_gc = python_symbol("PyObject_GC_Del");
    watch_classes();
    /* In 3.13 the tracer sees what the trashcan frees, and the trashcan needs the destructors. */
    if (layout.minor < 14)
        return;
#define WATCH_DESTRUCTOR(symbol) watch_destructor(#symbol, &free_##symbol, on_freed_##symbol);
    RECYCLED_TYPES(WATCH_DESTRUCTOR)
}

bool deaths_arm(uint64_t features)
{
    local.ended_lane = local.dead = local.doomed = NULL;
    STORE(is_following, is_exact && features & EVALSNOOP_FEATURE_LIVE);
    return is_following;
}
