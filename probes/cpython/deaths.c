/* Hearing of the death of objects, for EVALSNOOP_FEATURE_LIVE. CPython's reference tracer tells of
 * it. In a version without one, the patch sends each object here in place of its destructor. */
#include "Python.h"

#include "deaths.h"
#include "hooks.h"

#if EVALSNOOP_HAS_REFERENCE_TRACER

/* While deaths are wanted, ours is the reference tracer, and the program's own is kept here. */
static struct _reftracer_runtime_state displaced;

static int on_reference(PyObject *object, PyRefTracerEvent event, void *unused)
{
    (void)unused;
    if (event == PyRefTracer_DESTROY)
        evalsnoop_object_died(object, Py_TYPE(object));
    return displaced.tracer_func ? displaced.tracer_func(object, event, displaced.tracer_data) : 0;
}

struct _reftracer_runtime_state *evalsnoop_cpython_own_ref_tracer(void)
{
    return _PyRuntime.ref_tracer.tracer_func == on_reference ? &displaced : &_PyRuntime.ref_tracer;
}

/* CPython reads its tracer twice, so under another GIL it could find it set and then call NULL.
 * Once there has been a subinterpreter, ours therefore stays, and does nothing. */
void evalsnoop_cpython_arm_deaths(bool wanted)
{
    struct _reftracer_runtime_state *installed = &_PyRuntime.ref_tracer;
    if (wanted && installed->tracer_func != on_reference) {
        displaced = *installed;
        installed->tracer_func = on_reference;
    } else if (!wanted && installed->tracer_func == on_reference &&
               _PyRuntime.interpreters.next_id <= 1) {
        *installed = displaced;
    }
}

#else

bool evalsnoop_cpython_wants_deaths;

void evalsnoop_cpython_destroy(PyObject *object)
{
    evalsnoop_object_died(object, Py_TYPE(object));
    Py_TYPE(object)->tp_dealloc(object);
}

void evalsnoop_cpython_arm_deaths(bool wanted)
{
    evalsnoop_cpython_wants_deaths = wanted;
}

#endif
