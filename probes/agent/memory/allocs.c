#include "agent/memory/allocs.h"

#include "agent/memory/allocator.h"
#include "agent/memory/births.h"
#include "agent/memory/buffers.h"
#include "agent/memory/deaths.h"
#include "agent/methods.h"
#include "runtime/base/system.h"

static uint64_t armed;
/* With no GIL, other threads run while one changes the hooks. The lock keeps two from doing that at
 * once, and the counts tell a thread that finds no hook whether that may be why. */
static uint32_t lock, changes_begun, changes_ended;

static void set_hooks(uint64_t features, bool hooks_allocator)
{
    struct evalsnoop_lane *lane = python_step_out();
    evalsnoop_lock(&lock);
    births_arm(features);
    allocator_arm(hooks_allocator ? features : 0);
    buffers_arm(features);
    evalsnoop_unlock(&lock);
    python_step_in(lane);
}

void allocs_arm(uint64_t features)
{
    __atomic_add_fetch(&changes_begun, 1, __ATOMIC_SEQ_CST);
    STORE(armed, features);
    set_hooks(features, true);
    __atomic_add_fetch(&changes_ended, 1, __ATOMIC_SEQ_CST);
}

bool allocs_are_seen(void)
{
    uint32_t ended = LOAD(changes_ended);
    return (allocator_is_reached() || LOAD(changes_begun) != ended) && !births_were_missed();
}

void allocs_after_fork(void)
{
    lock = changes_begun = changes_ended = 0;
}

/* tracemalloc saves and restores the allocators, and overwrites the reference tracer. So the
 * allocators' hooks are taken out while it starts or stops, and then all is put back on top.
 * Likewise for sys._debugmallocstats(), which leaves out the allocator if that is hooked.
 *
 * Threads under other GILs, or under none, would go uncounted meanwhile. Among those, the hooks are
 * taken out only when tracemalloc would remove them. */

static struct method usual_start, usual_stop, usual_statistics;

static bool runs_alone(void)
{
    return !layout.is_free_threaded && !python_has_subinterpreters();
}

static struct object *call_around(bool unhooks, const struct method *method, struct object *module,
                                  void *second, void *third)
{
    __atomic_add_fetch(&changes_begun, 1, __ATOMIC_SEQ_CST);
    if (unhooks)
        set_hooks(LOAD(armed), false);
    struct object *result = method->function(module, second, third);
    set_hooks(LOAD(armed), true);
    __atomic_add_fetch(&changes_ended, 1, __ATOMIC_SEQ_CST);
    return result;
}

static struct object *on_start(struct object *module, void *second, void *third)
{
    return call_around(runs_alone(), &usual_start, module, second, third);
}

static struct object *on_stop(struct object *module, void *second, void *third)
{
    return call_around(runs_alone() || allocator_is_on_top(), &usual_stop, module, second, third);
}

static struct object *on_statistics(struct object *module, void *second, void *third)
{
    return call_around(runs_alone(), &usual_statistics, module, second, third);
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
