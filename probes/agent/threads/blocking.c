#include "agent/threads/blocking.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/extensions.h"
#include "runtime/base/system.h"

/* None of these has more than six arguments, or any but integers and pointers. */
// clang-format off
#define BLOCKING_FUNCTIONS(X) \
    X(accept4) X(clock_nanosleep) X(epoll_wait) X(pause) X(poll) X(pthread_join) X(read) \
    X(recv) X(recvfrom) X(recvmsg) X(select) X(sem_clockwait) X(sem_timedwait) \
    X(sem_wait) X(sigwait) X(waitpid)
// clang-format on

typedef long any_function(long, long, long, long, long, long);

static const struct thread_handlers *handlers;
static EVALSNOOP_TLS bool has_asked_for_id;

static pthread_key_t thread_end;

static void on_thread_end(void *unused)
{
    handlers->ends();
}

static void run_again(void)
{
    int saved = errno;
    handlers->runs(NULL, NULL);
    errno = saved;
}

static long block(any_function *function, const long arguments[6])
{
    bool was_running = evalsnoop_thread.lane != NULL;
    if (was_running)
        handlers->stops(NULL);
    long result = function(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                           arguments[5]);
    if (was_running)
        run_again();
    return result;
}

#define DEFINE_HOOK(name)                                                 \
    static any_function *usual_##name;                                    \
    static long on_##name(long a, long b, long c, long d, long e, long f) \
    {                                                                     \
        return block(usual_##name, (long[]){a, b, c, d, e, f});           \
    }
BLOCKING_FUNCTIONS(DEFINE_HOOK)

#define HOOK_ROW(name) {#name, &usual_##name, on_##name},
static const struct hook {
    const char *name;
    any_function **usual, *replacement;
} hooks[] = {BLOCKING_FUNCTIONS(HOOK_ROW)};

static void redirect(const struct module *module)
{
    if (module->headers != python.module.headers && !strstr(module->path, "/_socket.") &&
        !strstr(module->path, "/select."))
        return;
    for (const struct hook *hook = hooks; hook < hooks + sizeof hooks / sizeof *hooks; hook++)
        if (*hook->usual)
            module_redirect(module, hook->name, hook->replacement, NULL);
}

static long on_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_gettid) {
        has_asked_for_id = true;
        if (LOAD(handlers)) {
            pthread_setspecific(thread_end, &thread_end);
            run_again();
        }
    }
    return syscall(number, a, b, c, d, e, f);
}

bool blocking_find(void)
{
    module_redirect(&python.module, "syscall", on_syscall, NULL);
    python.PyThread_get_thread_native_id();
    if (!has_asked_for_id)
        blocking_restore();
    return has_asked_for_id;
}

void blocking_report(const struct thread_handlers *wanted)
{
    pthread_key_create(&thread_end, on_thread_end);
    STORE(handlers, wanted);
    for (const struct hook *hook = hooks; hook < hooks + sizeof hooks / sizeof *hooks; hook++)
        *hook->usual = dlsym(RTLD_DEFAULT, hook->name);
    dlerror(); /* or the program could take it for its own */
    extensions_watch(redirect);
}

void blocking_restore(void)
{
    module_redirect(&python.module, "syscall", syscall, NULL);
}
