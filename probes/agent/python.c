#include "python.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

struct python python;
struct layout layout;

static const struct layout layouts[] = {
#include "layouts.inc"
};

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
    if (strncmp(version, "3.", 2) != 0 || python_symbol("_Py_DecRefShared") /* free-threaded */)
        return false;
    char *rest;
    unsigned long long minor = strtoull(version + 2, &rest, 10);
    rest += strspn(rest, ".0123456789");
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        if (layouts[i].minor == minor && *rest != 'a' && *rest != 'b')
            layout = layouts[i];
    return layout.minor != 0;
}

static bool find_api(void)
{
    bool is_whole = true;
#define FIND_FUNCTION(since, name, result, parameters) \
    is_whole &= layout.minor < (since) || (python.name = python_symbol(#name));
#define FIND_DATA(name, type) is_whole &= (python.name = python_symbol(#name)) != NULL;
    PYTHON_FUNCTIONS(FIND_FUNCTION)
    PYTHON_DATA(FIND_DATA)
    python.current_thread = python_symbol(layout.minor < 13 ? "_PyThreadState_UncheckedGet"
                                                            : "PyThreadState_GetUnchecked");
    return is_whole && python.current_thread;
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

struct method *python_method(struct method *methods, const char *name)
{
    for (; methods && methods->name; methods++)
        if (strcmp(methods->name, name) == 0)
            return methods;
    return NULL;
}

bool python_has_subinterpreters(void)
{
    return python.PyInterpreterState_Head() != python.PyInterpreterState_Main();
}
