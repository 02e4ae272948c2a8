#include "endings.h"

#include "../runtime/base/system.h"
#include "calls.h"
#include "generators.h"
#include "routes.h"
#include "running.h"
#include "stand_ins.h"

/* CPython's own functions. */
static destructor *free_code, *free_type, *free_traceback;

static void on_code_freed(struct object *code)
{
    if (routes_time_calls()) {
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
    if (routes_time_calls())
        STORE(python.PyTraceBack_Type->dealloc, on_traceback_freed);
}

void endings_watch(void)
{
    STAND_IN(EVALSNOOP_FEATURE_ALLOCS, python.PyType_Type->dealloc, free_type, on_type_freed);
    STAND_IN(EVALSNOOP_FEATURE_CALLS, python.PyCode_Type->dealloc, free_code, on_code_freed);
    STAND_IN(EVALSNOOP_FEATURE_CALLS, python.PyTraceBack_Type->dealloc, free_traceback,
             on_traceback_freed);
    generators_watch();
}
