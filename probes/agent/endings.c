#include "endings.h"

#include "../runtime/base/system.h"
#include "calls.h"
#include "routes.h"
#include "running.h"

typedef void destructor(struct object *object);
typedef struct object *method_function(struct object *self, void *second, void *third);

/* CPython's own functions. */
static destructor *free_code, *free_type, *free_traceback;
static struct generator_kind {
    struct type *type;
    destructor *dealloc, *finalize;
    method_function *close, *throw;
} generator_kinds[3];

static bool times_calls(void)
{
    return routes_features & EVALSNOOP_FEATURE_CALLS;
}

static void on_code_freed(struct object *code)
{
    if (times_calls()) {
        running_settle_thread(python.current_thread());
        calls_forget_code(code);
        evalsnoop_forget(code);
    }
    free_code(code);
}

static void on_type_freed(struct object *type)
{
    if (routes_features & EVALSNOOP_FEATURE_ALLOCS)
        evalsnoop_forget(type);
    free_type(type);
}

/* CPython keeps a long chain of tracebacks from overflowing the stack only while their type has its
 * own destructor. So this steps aside meanwhile. */
static void on_traceback_freed(struct object *traceback)
{
    running_settle_thread(python.current_thread());
    STORE(python.PyTraceBack_Type->dealloc, free_traceback);
    free_traceback(traceback);
    if (times_calls())
        STORE(python.PyTraceBack_Type->dealloc, on_traceback_freed);
}

/* Generators, coroutines and asynchronous generators, none of which can be subclassed */

static const struct generator_kind *kind_of(const struct object *generator)
{
    const struct generator_kind *kind = generator_kinds;
    while (kind->type != generator->type)
        kind++;
    return kind;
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
    running_settle_thread(python.current_thread());
    if (frame_of(generator))
        evalsnoop_drop_frame(frame_of(generator));
}

/* If it has neither finished nor been finalised, then the destructor finalises it. */
static void on_generator_freed(struct object *generator)
{
    if (times_calls() && (is_finished(generator) || python.PyObject_GC_IsFinalized(generator)))
        end_call(generator);
    kind_of(generator)->dealloc(generator);
}

/* With one reference left, which the destructor has lent it, the generator is about to be freed. */
static void on_generator_finalized(struct object *generator)
{
    kind_of(generator)->finalize(generator);
    if (times_calls() && (is_finished(generator) || (uint32_t)generator->references == 1))
        end_call(generator);
}

static struct object *after_method(struct object *generator, struct object *result)
{
    if (times_calls() && is_finished(generator))
        end_call(generator);
    return result;
}

static struct object *on_close(struct object *generator, void *second, void *third)
{
    return after_method(generator, kind_of(generator)->close(generator, second, third));
}

static struct object *on_throw(struct object *generator, void *second, void *third)
{
    return after_method(generator, kind_of(generator)->throw(generator, second, third));
}

/* Threads under other GILs run on, so the original is saved before the stand-in can be called. */
#define STAND_IN(slot, original, replacement) \
    do {                                      \
        (original) = (slot);                  \
        STORE(slot, replacement);             \
    } while (0)

static void watch_generators(struct generator_kind *kind, struct type *type)
{
    struct method *close = python_method(type->methods, "close");
    struct method *throw = python_method(type->methods, "throw");
    kind->type = type;
    STAND_IN(type->dealloc, kind->dealloc, on_generator_freed);
    STAND_IN(type->finalize, kind->finalize, on_generator_finalized);
    if (close && throw) {
        STAND_IN(close->function, kind->close, on_close);
        STAND_IN(throw->function, kind->throw, on_throw);
    }
}

void endings_arm(uint64_t features)
{
    if (features & EVALSNOOP_FEATURE_ALLOCS && !free_type)
        STAND_IN(python.PyType_Type->dealloc, free_type, on_type_freed);
    if (features & EVALSNOOP_FEATURE_CALLS && !free_code) {
        STAND_IN(python.PyCode_Type->dealloc, free_code, on_code_freed);
        watch_generators(&generator_kinds[0], python.PyGen_Type);
        watch_generators(&generator_kinds[1], python.PyCoro_Type);
        watch_generators(&generator_kinds[2], python.PyAsyncGen_Type);
        free_traceback = python.PyTraceBack_Type->dealloc;
    }
    if (free_traceback)
        STORE(python.PyTraceBack_Type->dealloc,
              features & EVALSNOOP_FEATURE_CALLS ? on_traceback_freed : free_traceback);
}
