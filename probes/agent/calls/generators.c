#include "agent/calls/generators.h"

#include <stdlib.h>
#include <string.h>

#include "agent/calls/running.h"
#include "agent/dispatch/routes.h"
#include "agent/methods.h"
#include "cpython/common/stand_ins.h"
#include "runtime/features/handover.h"

/* The types of the objects through which a generator can be ended, with CPython's own functions.
 * None of them can be subclassed. */
static struct kind {
    struct object *type;
    const struct attribute *delegate; /* of the generators themselves: what one is waiting for */
    destructor *dealloc, *finalize;
    method_function *close, *throw, *send;
    struct object *(*next)(struct object *self);
} kinds[7];
static unsigned kind_count;

static const struct kind *kind_of(const struct object *object)
{
    for (const struct kind *kind = kinds; kind < kinds + sizeof kinds / sizeof *kinds; kind++)
        if (kind->type == type_of(object))
            return kind;
    return NULL;
}

static const void *frame_of(const struct object *generator)
{
    return layout.generator_state ? (const char *)generator + layout.generator_frame
                                  : FIELD(const void *, generator, layout.generator_frame);
}

static bool is_finished(const struct object *generator)
{
    if (!layout.generator_state)
        return !frame_of(generator);
    return FIELD(int8_t, generator, layout.generator_state) >= (int)layout.generator_finished;
}

static void end_call(const struct object *generator)
{
    running_settle_thread(cpython.current_thread());
    if (frame_of(generator))
        (layout.is_free_threaded ? evalsnoop_end_set_down
                                 : evalsnoop_drop_frame)(frame_of(generator));
}

static void end_if_finished(const struct object *generator)
{
    if (generator && routes_time_calls() && is_finished(generator))
        end_call(generator);
}

/* Delegation */

/* CPython passes an exception down a chain of `yield from` or `await` without calling a method. A
 * generator that only the chain holds is seen as it is freed. The others are held in such a list
 * meanwhile, the innermost first. */
struct held {
    struct object *generator;
    struct held *next;
};

/* Returns a new reference, or NULL unless it delegates to another generator. */
static struct object *delegate_of(struct object *generator)
{
    struct object *delegate = kind_of(generator)->delegate->get(generator, NULL);
    if (kind_of(delegate) && kind_of(delegate)->delegate)
        return delegate;
    python.Py_DecRef(delegate);
    return NULL;
}

static struct held *hold_delegates(struct object *generator)
{
    struct held *list = NULL;
    while (generator && routes_time_calls() && layout.generator_state && !is_finished(generator) &&
           (generator = delegate_of(generator))) {
        bool is_shared = python_references(generator) > 2;
        struct held *held = is_shared ? malloc(sizeof *held) : NULL;
        if (held) {
            *held = (struct held){generator, list};
            list = held;
            continue;
        }
        if (is_shared)
            evalsnoop_lose_event();
        python.Py_DecRef(generator);
    }
    return list;
}

static void release_delegates(struct held *list)
{
    for (struct held *next; list; list = next) {
        next = list->next;
        end_if_finished(list->generator);
        python.Py_DecRef(list->generator);
        free(list);
    }
}

/* The stand-ins */

/* If it has neither finished nor been finalised, then the destructor finalises it. */
static void on_freed(struct object *generator)
{
    if (routes_time_calls() &&
        (is_finished(generator) || python.PyObject_GC_IsFinalized(generator)))
        end_call(generator);
    kind_of(generator)->dealloc(generator);
}

/* With one reference left, which the destructor has lent it, the generator is about to be freed. */
static void on_finalized(struct object *generator)
{
    struct held *delegates = hold_delegates(generator);
    kind_of(generator)->finalize(generator);
    release_delegates(delegates);
    if (routes_time_calls() && (is_finished(generator) || python_references(generator) == 1))
        end_call(generator);
}

static struct object *call_watched(method_function *function, struct object *self, void *second,
                                   void *third, struct object *generator)
{
    struct held *delegates = hold_delegates(generator);
    struct object *result = function(self, second, third);
    release_delegates(delegates);
    end_if_finished(generator);
    return result;
}

/* A wrapper's first member is its generator. */
static struct object *generator_in(struct object *self)
{
    return kind_of(self)->delegate ? self : object_at(self, header_bytes());
}

static struct object *on_close(struct object *self, void *second, void *third)
{
    return call_watched(kind_of(self)->close, self, second, third, generator_in(self));
}

static struct object *on_throw(struct object *self, void *second, void *third)
{
    return call_watched(kind_of(self)->throw, self, second, third, generator_in(self));
}

static struct object *on_send(struct object *self, void *second, void *third)
{
    return call_watched(kind_of(self)->send, self, second, third, generator_in(self));
}

static struct object *call_next(struct object *self, void *second, void *third)
{
    return kind_of(self)->next(self);
}

static struct object *on_next(struct object *self)
{
    return call_watched(call_next, self, NULL, NULL, generator_in(self));
}

static struct object *on_frame_cleared(struct object *frame, void *second, void *third)
{
    struct object *generator = python.PyFrame_GetGenerator(frame);
    struct object *result = call_watched(kind_of(frame)->close, frame, second, third, generator);
    python.Py_DecRef(generator);
    return result;
}

/* Finding their slots */

static void watch_method(const struct kind *kind, const char *name, method_function **original,
                         method_function *replacement)
{
    struct method *method = methods_find(slots_of(kind->type)->methods, name);
    if (method)
        STAND_IN(EVALSNOOP_FEATURE_CALLS, method->function, *original, replacement);
}

static struct kind *add_kind(struct object *type, const char *delegate)
{
    struct kind *kind = &kinds[kind_count++];
    for (const struct attribute *at = slots_of(type)->attributes; delegate && at->name; at++)
        if (strcmp(at->name, delegate) == 0)
            kind->delegate = at;
    kind->type = type;
    watch_method(kind, "close", &kind->close, on_close);
    watch_method(kind, "throw", &kind->throw, on_throw);
    return kind;
}

static void watch_generator(struct object *type, const char *delegate)
{
    struct kind *kind = add_kind(type, delegate);
    STAND_IN(EVALSNOOP_FEATURE_CALLS, slots_of(type)->dealloc, kind->dealloc, on_freed);
    STAND_IN(EVALSNOOP_FEATURE_CALLS, slots_of(type)->finalize, kind->finalize, on_finalized);
}

/* From 3.12, whatever these pass on is sure to run a handler. */
static void watch_wrappers(void)
{
    add_kind(python_symbol("_PyCoroWrapper_Type"), NULL);
    add_kind(python_symbol("_PyAsyncGenASend_Type"), NULL);
    struct kind *thrower = add_kind(python_symbol("_PyAsyncGenAThrow_Type"), NULL);
    watch_method(thrower, "send", &thrower->send, on_send);
    STAND_IN(EVALSNOOP_FEATURE_CALLS, slots_of(thrower->type)->next, thrower->next, on_next);
}

/* Before 3.11, the function that evaluates frames sees what a method does. */
void generators_watch(void)
{
    watch_generator(python.PyGen_Type, "gi_yieldfrom");
    watch_generator(python.PyCoro_Type, "cr_await");
    watch_generator(python.PyAsyncGen_Type, "ag_await");
    if (layout.minor == 11)
        watch_wrappers();
    if (layout.minor >= 11) {
        struct kind *frames = add_kind(python.PyFrame_Type, NULL);
        watch_method(frames, "clear", &frames->close, on_frame_cleared);
    }
}
