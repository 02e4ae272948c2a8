/* Reporting objects as they are freed, for EVALSNOOP_FEATURE_LIVE. CPython tells of that through
 * its reference tracer, the callback of PyRefTracer_SetTracer(). In a version without one, the
 * patch sends each object here on the way to its destructor. */
#include "Python.h"

#include "deaths.h"
#include "hooks.h"

#if EVALSNOOP_HAS_REFERENCE_TRACER

/* While on_reference() is the reference tracer, the program's own is kept here and called from
 * it. */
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

/* CPython reads the reference tracer once to test it and again to call it. If it were removed in
 * between, a thread under another GIL would call NULL. So once there has been a subinterpreter,
 * on_reference() stays, and records nothing. */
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
