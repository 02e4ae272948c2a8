#include "agent/memory/births.h"

#include "agent/extensions.h"
#include "agent/memory/deaths.h"
#include "runtime/base/system.h"
#include "runtime/features/live.h"
#include "runtime/features/type_cache.h"

enum {
    OBJECT_CREATED,
    OBJECT_DESTROYED,
    RUNTIME_SEARCH_WORDS = 8192,
};

enum treatment {
    COUNT,
    FOLLOW,    /* until its death */
    LEAVE_OUT, /* of the live objects, if a tracer wants those */
};

struct tracer_slot {
    reference_tracer *function;
    void *data;
};

static reference_tracer on_reference;

/* Before 3.13 there is a stand-in for CPython's slot, so that no hook has to ask. */
static struct tracer_slot no_slot, *slot = &no_slot;
static struct tracer_slot displaced;

static bool is_counting, wants_lives, is_following, has_missed;

/* Where on_reference() sends its events, unless it has only to count them, under a GIL. */
static reference_tracer *detour;

static EVALSNOOP_TLS struct {
    bool has_resized; /* the latest request was to resize a block */
    bool is_passing_on;
} local;

/* Counting */

EVALSNOOP_INLINE void report(struct object *object, const struct object *type, size_t bytes,
                             enum treatment treatment)
{
    if (treatment == FOLLOW)
        evalsnoop_object_born(object, type, bytes);
    else if (treatment == LEAVE_OUT)
        evalsnoop_live_leave_out(type, bytes);
    else
        evalsnoop_count_object(type, bytes);
}

/* Some releases also report an object that its finaliser has revived, but that is not new. */
static __attribute__((noinline)) void report_recycled(struct object *object, size_t bytes,
                                                      enum treatment treatment)
{
    if (slots_of(type_of(object))->finalize && python.PyObject_GC_IsFinalized(object))
        return;
    if (treatment == FOLLOW)
        deaths_before_reuse(object);
    report(object, type_of(object), bytes, treatment);
}

/* A new object's own length is not set yet, so its size comes from the request that was just made
 * for it. Otherwise it is from a free list, and of those only tuples vary in size. An object that
 * has been resized is reported too, and is not new. */
EVALSNOOP_INLINE void count_object(struct object *object, enum treatment treatment)
{
    const struct object *type = type_of(object);
    size_t bytes = evalsnoop_size_requested_for(object);
    if (bytes) {
        evalsnoop_thread.last_size = 0;
        if (!local.has_resized)
            report(object, type, bytes, treatment);
        else if (treatment == FOLLOW)
            evalsnoop_object_reborn(object, type, bytes);
        return;
    }
    const struct slots *slots = slots_of(type);
    bool is_unusual = slots->finalize;
    bytes = (size_t)slots->basic_size;
    if (slots->flags & (TYPE_HAS_GC | TYPE_HAS_PREHEADER)) {
        bytes += bytes_before(type);
        if (type == python.PyTuple_Type)
            bytes += length_of(object) * sizeof(void *);
        else
            is_unusual |=
                treatment == FOLLOW && type != python.PyList_Type && type != cpython.PyDict_Type;
    }
    if (treatment == COUNT && !is_unusual && !(slots->flags & TYPE_IS_HEAP))
        note_recycled_size(type, bytes_before(type) + (size_t)slots->basic_size,
                           type == python.PyTuple_Type ? sizeof(void *) : 0);
    if (EVALSNOOP_UNLIKELY(is_unusual))
        report_recycled(object, bytes, treatment);
    else
        report(object, type, bytes, treatment);
}

EVALSNOOP_INLINE void follow_birth(struct object *object)
{
    deaths_forget_latest();
    assume_gil();
    count_object(object, FOLLOW);
}

static int follow(struct object *object, int event, void *data)
{
    (void)data;
    if (event == OBJECT_CREATED)
        follow_birth(object);
    else if (event == OBJECT_DESTROYED)
        deaths_of_object(object);
    return 0;
}

/* For a build with no GIL, and for a release whose deaths cannot be seen. */
static int count_carefully(struct object *object, int event, void *data)
{
    (void)data;
    if (event == OBJECT_CREATED && is_counting) {
        evalsnoop_check_mail();
        count_object(object, LEAVE_OUT);
    }
    return 0;
}

/* The displaced tracer may itself pass events on to the one that it found, which was ours. */
static int pass_on(struct object *object, int event, void *data)
{
    reference_tracer *other = LOAD(displaced.function);
    if (local.is_passing_on)
        return 0;
    (is_following ? follow : count_carefully)(object, event, data);
    if (!other || data != displaced.data)
        return 0;
    local.is_passing_on = true;
    int result = other(object, event, data);
    local.is_passing_on = false;
    return result;
}

static __attribute__((noinline)) int count_slowly(struct object *object)
{
    assume_gil();
    count_object(object, COUNT);
    return 0;
}

/* CPython calls this for each object that it makes or frees, so the common cases call nothing. */
static __attribute__((aligned(64))) int on_reference(struct object *object, int event, void *data)
{
    reference_tracer *other_way = LOAD(detour);
    if (EVALSNOOP_UNLIKELY(other_way))
        return other_way(object, event, data);
    if (__builtin_expect_with_probability(event != OBJECT_CREATED, 1, 0.6))
        return 0;
    assume_gil();
    const struct object *type = type_of(object);
    size_t bytes = evalsnoop_size_requested_for(object);
    if (!bytes)
        return count_recycled_quickly(type, &FIELD(const size_t, object, header_bytes()))
                   ? 0
                   : count_slowly(object);
    if (local.has_resized || !count_object_quickly(type, bytes))
        return count_slowly(object);
    evalsnoop_thread.last_size = 0;
    return 0;
}

/* The slot */

static void choose_detour(void)
{
    bool is_plain = is_counting && !wants_lives && !layout.is_free_threaded &&
                    layout.object_type == sizeof(void *);
    STORE(detour, displaced.function ? pass_on
                  : is_following     ? follow
                  : is_plain         ? NULL
                                     : count_carefully);
}

static void take_slot(void)
{
    struct tracer_slot found = {LOAD(slot->function), LOAD(slot->data)};
    if (found.function != on_reference)
        displaced = found;
    choose_detour();
    STORE(slot->function, on_reference);
}

/* CPython reads the slot once to test it and again to call it. If it were emptied in between, a
 * thread under another GIL, or under none, would call NULL. */
static void give_slot_back(void)
{
    if (slot->function == on_reference && !layout.is_free_threaded &&
        !python_has_subinterpreters()) {
        slot->function = slot->data == displaced.data ? displaced.function : NULL;
        displaced.function = NULL;
    }
    choose_detour();
}

void births_arm(uint64_t features)
{
    STORE(is_counting, (features & EVALSNOOP_FEATURE_ALLOCS) != 0);
    STORE(wants_lives, (features & EVALSNOOP_FEATURE_LIVE) != 0);
    STORE(is_following, deaths_arm(features));
    if (is_counting)
        take_slot();
    else
        give_slot_back();
}

/* The thread comes to the bell at once, where births_were_missed() is asked. Under -X tracemalloc
 * CPython takes the slot itself, but before the program has begun. */
static __attribute__((noinline, cold)) void take_slot_late(void)
{
    take_slot();
    if (is_following && python.Py_IsInitialized()) {
        has_missed = true;
        evalsnoop_thread.gates_to_go = 0;
    }
}

void births_expect(bool is_resize)
{
    local.has_resized = is_resize;
    if (EVALSNOOP_UNLIKELY(slot->function != on_reference))
        take_slot_late();
}

bool births_were_missed(void)
{
    return has_missed;
}

/* Waiting for the next request would miss what goes to and from free lists until then. */
static int on_set_tracer(reference_tracer *function, void *data)
{
    int result = python.PyRefTracer_SetTracer(function, data);
    if (is_counting)
        take_slot();
    return result;
}

static void redirect(const struct module *module)
{
    module_redirect(module, "PyRefTracer_SetTracer", on_set_tracer, NULL);
}

void births_watch(void)
{
    if (slot != &no_slot)
        extensions_watch(redirect);
}

/* The slot is written directly, since the API would tell its owner that it has been removed. */
bool births_prepare(void)
{
    choose_detour();
    if (!python.PyRefTracer_GetTracer)
        return true;
    reference_tracer *present = python.PyRefTracer_GetTracer(NULL);
    if (!present)
        python.PyRefTracer_SetTracer(on_reference, NULL);
    reference_tracer **words = python._PyRuntime;
    for (size_t i = 0; i < RUNTIME_SEARCH_WORDS && slot == &no_slot; i++)
        if (words[i] == (present ? present : on_reference))
            slot = (struct tracer_slot *)&words[i];
    if (!present)
        python.PyRefTracer_SetTracer(NULL, NULL);
    return slot != &no_slot;
}
