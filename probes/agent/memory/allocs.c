#include "agent/memory/allocs.h"

#include "agent/memory/allocator.h"
#include "agent/memory/births.h"
#include "agent/memory/buffers.h"
#include "agent/memory/deaths.h"
#include "agent/methods.h"

static uint64_t armed;

void allocs_arm(uint64_t features)
{
    armed = features;
    births_arm(features);
    allocator_arm(features);
    buffers_arm(features);
}

bool allocs_are_seen(void)
{
    return allocator_is_reached() && !births_were_missed();
}

/* tracemalloc saves and restores the allocators, and overwrites the reference tracer. So the
 * allocators' hooks are taken out while it starts or stops, and then all is put back on top.
 * Likewise for sys._debugmallocstats(), which leaves out the allocator if that is hooked. */

static struct method usual_start, usual_stop, usual_statistics;

static struct object *call_unhooked(const struct method *method, struct object *module,
                                    void *second, void *third)
{
    allocator_arm(0);
    struct object *result = method->function(module, second, third);
    allocs_arm(armed);
    return result;
}

static struct object *on_start(struct object *module, void *second, void *third)
{
    return call_unhooked(&usual_start, module, second, third);
}

static struct object *on_stop(struct object *module, void *second, void *third)
{
    return call_unhooked(&usual_stop, module, second, third);
}

/* Threads under other GILs, or under none, would go uncounted meanwhile. */
static struct object *on_statistics(struct object *module, void *second, void *third)
{
    return layout.is_free_threaded || python_has_subinterpreters()
               ? usual_statistics.function(module, second, third)
               : call_unhooked(&usual_statistics, module, second, third);
}

bool allocs_prepare(void)
{
    if (!births_prepare())
        return false;
    const struct object *tracemalloc = methods_of_builtin("_tracemalloc");
    methods_wrap(tracemalloc, "start", &usual_start, on_start);
    methods_wrap(tracemalloc, "stop", &usual_stop, on_stop);
    methods_wrap(methods_of_sys(), "_debugmallocstats", &usual_statistics, on_statistics);
    return true;
}

void allocs_watch(void)
{
    births_watch();
    deaths_watch();
    buffers_watch();
}
