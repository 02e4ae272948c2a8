#include "agent/extensions.h"

#include <dlfcn.h>
#include <string.h>

enum {
    MAX_LISTENERS = 8, /* half of these are used */
};

static module_listener *listeners[MAX_LISTENERS];
static unsigned count;

static __attribute__((noinline)) void announce(void *library, const char *name)
{
    struct module module;
    const void *initialiser = dlsym(library, name);
    if (initialiser && module_at(initialiser, &module))
        for (unsigned i = 0; i < count; i++)
            listeners[i](&module);
}

/* This must end in a tail call, because what dlsym() finds can depend on who calls it. */
static void *look_up(void *library, const char *name)
{
    if (strncmp(name, "PyInit", strlen("PyInit")) == 0 ||
        strncmp(name, "PyModExport", strlen("PyModExport")) == 0)
        announce(library, name);
    return dlsym(library, name);
}

void extensions_watch(module_listener *listener)
{
    listeners[count] = listener;
    if (__atomic_fetch_add(&count, 1, __ATOMIC_RELEASE) == 0)
        module_redirect(&python.module, "dlsym", look_up, NULL);
    module_each(listener);
}
