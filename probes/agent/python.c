#include "agent/python.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cpython/common/frames.h"
#include "runtime/core/lane.h"

struct python python;

void *python_symbol(const char *name)
{
    void *symbol = dlsym(python.scope, name);
    if (!symbol)
        dlerror(); /* or the program could take it for its own */
    return symbol;
}

/* Layouts can change until the first release candidate. */
static bool find_layout(void)
{
    const char *(*version_of)(void) = python_symbol("Py_GetVersion");
    const char *version = version_of ? version_of() : "";
    if (strncmp(version, "3.", 2) != 0)
        return false;
    char *rest;
    unsigned long long minor = strtoull(version + 2, &rest, 10);
    rest += strspn(rest, ".0123456789");
    return *rest != 'a' && *rest != 'b' &&
           layout_choose((unsigned)minor, python_symbol("_Py_DecRefShared") != NULL);
}

struct evalsnoop_lane *python_step_out(void)
{
    struct evalsnoop_lane *lane = evalsnoop_thread.lane;
    evalsnoop_thread.lane = NULL;
    evalsnoop_thread.counters = &evalsnoop_unread_counters;
    return lane;
}

void python_step_in(struct evalsnoop_lane *lane)
{
    evalsnoop_thread.lane = lane;
    evalsnoop_thread.counters = lane ? &lane->counters : &evalsnoop_unread_counters;
}

/* Where sys.monitoring keeps that opcode differs between patch releases. The code keeps the bytes
 * that this has made, so they are made only once. */
static unsigned hidden_opcode(const void *code, size_t index)
{
    struct evalsnoop_lane *lane = python_step_out();
    struct object *bytes = python.PyCode_GetCode(code);
    unsigned opcode = bytes ? data_of(bytes)[index * UNIT_BYTES] : 0;
    if (!bytes)
        python.PyErr_Clear();
    python.Py_DecRef(bytes);
    python_step_in(lane);
    return opcode;
}

static void unlock(uint8_t *mutex)
{
    struct evalsnoop_lane *lane = python_step_out();
    python.PyMutex_Unlock(mutex);
    python_step_in(lane);
}

static bool find_api(void)
{
    bool is_whole = true;
#define FIND_FUNCTION(since, name, result, parameters) \
    is_whole &= layout.minor < (since) || (python.name = python_symbol(#name));
#define FIND_DATA(name, type) is_whole &= (python.name = python_symbol(#name)) != NULL;
#define FIND_COMMON(name) is_whole &= (cpython.name = python_symbol(#name)) != NULL;
#define FIND_COMMON_FUNCTION(name, result, parameters) FIND_COMMON(name)
    PYTHON_FUNCTIONS(FIND_FUNCTION)
    PYTHON_DATA(FIND_DATA)
    CPYTHON_TYPES(FIND_COMMON)
    CPYTHON_FUNCTIONS(FIND_COMMON_FUNCTION)
    cpython.is_readable = python_is_readable;
    cpython.hidden_opcode = hidden_opcode;
    cpython.PyMutex_Unlock = unlock;
    cpython.current_thread = python_symbol(layout.minor < 13 ? "_PyThreadState_UncheckedGet"
                                                             : "PyThreadState_GetUnchecked");
    if (!is_whole || !cpython.current_thread)
        return false;
    size_t offset = layout.runtime_finalizing
                        ? layout.runtime_finalizing
                        : FIELD(uint64_t, python._PyRuntime, layout.runtime_finalizing_offset);
    python.finalizing = &FIELD(void *, python._PyRuntime, offset);
    return true;
}

enum evalsnoop_verdict python_find(const void *within)
{
    if (!module_at(within, &python.module))
        return EVALSNOOP_VERDICT_UNKNOWN_VERSION;
    /* A host may have loaded the interpreter without making its symbols global. */
    python.scope =
        dlopen(python.module.is_program ? NULL : python.module.path, RTLD_LAZY | RTLD_NOLOAD);
    if (python_symbol("evalsnoop_goodbye") || module_has_elder_twin())
        return EVALSNOOP_VERDICT_SPARE;
    return find_layout() && find_api() ? EVALSNOOP_VERDICT_NONE : EVALSNOOP_VERDICT_UNKNOWN_VERSION;
}

bool python_has_subinterpreters(void)
{
    return python.PyInterpreterState_Head() != python.PyInterpreterState_Main();
}

/* With no GIL, the thread that owns an object has a count of its own. The others share a second
 * one, which has two flags below it. */
size_t python_references(const struct object *object)
{
    enum {
        OWN_COUNT = 12,
        SHARED_COUNT = 16
    };
    if (!layout.is_free_threaded)
        return FIELD(uint32_t, object, 0);
    return FIELD(uint32_t, object, OWN_COUNT) +
           (size_t)(FIELD(intptr_t, object, SHARED_COUNT) >> 2);
}

/* The kernel reads the new mask before it rejects this call's first argument. */
bool python_is_readable(const void *base, size_t offset)
{
    int saved = errno;
    bool is_readable = base &&
                       syscall(SYS_rt_sigprocmask, -1, (const char *)base + offset, NULL, 8) != 0 &&
                       errno != EFAULT;
    errno = saved;
    return is_readable;
}
