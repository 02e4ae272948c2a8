/* What LD_PRELOAD names. It reaches every program that a launched command starts, so it does
 * nothing until it finds itself in a stock CPython. Then it loads the agent from its own folder.
 *
 * It finds out by standing in for one function of the C library, which CPython calls as it sets up
 * its locks. That is before the first bytecode, even if a host program loads CPython late. Every
 * other symbol is weak, since a program under an old glibc may not have them. */
#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>

#include "../entries.h"

#pragma weak dladdr
#pragma weak dlclose
#pragma weak dlerror
#pragma weak dlopen
#pragma weak dlsym
#pragma weak gnu_get_libc_version

#define EXPORTED __attribute__((visibility("default")))

static int is_stock_cpython(const void *address)
{
    Dl_info file, found;
    if (!dladdr(address, &file))
        return 0;
    void *library = dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    void *scope = library ? library : RTLD_DEFAULT;
    const void *evaluator = dlsym(scope, "_PyEval_EvalFrameDefault");
    int is_stock = evaluator && dladdr(evaluator, &found) && found.dli_fbase == file.dli_fbase &&
                   !dlsym(scope, "evalsnoop_goodbye");
    if (library)
        dlclose(library);
    return is_stock;
}

static void load_agent(const void *within)
{
    static char path[PATH_MAX];
    const char *name = gnu_get_libc_version ? EVALSNOOP_AGENT_FILE : EVALSNOOP_MUSL_AGENT_FILE;
    Dl_info own;
    const char *slash = dladdr(path, &own) ? strrchr(own.dli_fname, '/') : NULL;
    size_t length = slash ? (size_t)(slash + 1 - own.dli_fname) : 0;
    if (!slash || length + strlen(name) >= sizeof path)
        return;
    memcpy(path, own.dli_fname, length);
    memcpy(path + length, name, strlen(name) + 1);
    void *agent = dlopen(path, RTLD_NOW);
    void (*preload)(const void *) = agent ? dlsym(agent, "evalsnoop_agent_preload") : NULL;
    if (preload)
        preload(within);
}

EXPORTED int pthread_condattr_setclock(pthread_condattr_t *attributes, clockid_t clock)
{
    static int (*next)(pthread_condattr_t *, clockid_t);
    static const void *last_caller;
    const void *caller = __builtin_return_address(0);
    int (*real)(pthread_condattr_t *, clockid_t) = __atomic_load_n(&next, __ATOMIC_RELAXED);
    if (!real && dlsym)
        __atomic_store_n(&next, real = dlsym(RTLD_NEXT, __func__), __ATOMIC_RELAXED);
    if (real && __atomic_exchange_n(&last_caller, caller, __ATOMIC_RELAXED) != caller) {
        int saved = errno;
        if (is_stock_cpython(caller))
            load_agent(caller);
        dlerror();
        errno = saved;
    }
    return real ? real(attributes, clock) : ENOSYS;
}

/* A program built with AddressSanitizer would refuse to run with another library ahead of that. */
EXPORTED const char *__asan_default_options(void);
EXPORTED const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
