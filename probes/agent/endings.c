#include "agent/endings.h"

#include "agent/calls/calls.h"
#include "agent/calls/generators.h"
#include "agent/calls/running.h"
#include "agent/dispatch/routes.h"
#include "agent/python.h"
#include "cpython/common/code_deaths.h"
#include "cpython/common/stand_ins.h"
#include "runtime/base/system.h"

/* CPython's own functions. */
static destructor *free_type, *free_traceback;

static void forget(const void *address)
{
    (layout.is_free_threaded ? evalsnoop_forget_everywhere : evalsnoop_forget)(address);
}

static void on_code_freed(const void *code)
{
    if (routes_time_calls()) {
        running_settle_thread(cpython.current_thread());
        calls_forget_code(code);
    }
    forget(code);
}

static void on_type_freed(struct object *type)
{
    forget(type);
    free_type(type);
}

/* Before 3.14, CPython keeps a long chain of tracebacks from overflowing the stack only while their
 * type has its own destructor. So this steps aside meanwhile. */
static void on_traceback_freed(struct object *traceback)
{
    running_settle_thread(cpython.current_thread());
    if (layout.minor < 14)
        STORE(slots_of(python.PyTraceBack_Type)->dealloc, free_traceback);
    free_traceback(traceback);
    if (layout.minor < 14 && routes_time_calls())
        STORE(slots_of(python.PyTraceBack_Type)->dealloc, on_traceback_freed);
}

void endings_watch(void)
{
    STAND_IN(EVALSNOOP_FEATURE_ALLOCS | EVALSNOOP_FEATURE_CALLS,
             slots_of(python.PyType_Type)->dealloc, free_type, on_type_freed);
    code_deaths_watch(on_code_freed);
    STAND_IN(EVALSNOOP_FEATURE_CALLS, slots_of(python.PyTraceBack_Type)->dealloc, free_traceback,
             on_traceback_freed);
    generators_watch();
}
