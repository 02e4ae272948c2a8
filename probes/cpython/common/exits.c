#include "exits.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "evalsnoop/evalsnoop.h"

/* In a probed build, a call by name from here would go through the very slot that is redirected. */
static void (*usual_exit)(int status);
static int (*usual_execv)(const char *path, char *const *arguments);
static int (*usual_execve)(const char *path, char *const *arguments, char *const *environment);
static int (*usual_fexecve)(int fd, char *const *arguments, char *const *environment);

/* In a child of vfork(), the C library's idea of the thread's id is still the parent's. That id is
 * part of the number of the thread's clock. getpid() would be plainer, but CPython does not call it
 * by itself, so a seccomp filter may forbid it. */
static bool borrows_memory(void)
{
    clockid_t clock;
    return pthread_getcpuclockid(pthread_self(), &clock) != 0 ||
           ~(clock >> 3) != syscall(SYS_gettid);
}

/* A child of vfork() comes here too, with its parent's memory and counts. */
static void say_goodbye(void)
{
    if (!borrows_memory())
        evalsnoop_goodbye();
}

static void on_exit_now(int status)
{
    say_goodbye();
    usual_exit(status);
}

static int on_execv(const char *path, char *const *arguments)
{
    say_goodbye();
    return usual_execv(path, arguments);
}

static int on_execve(const char *path, char *const *arguments, char *const *environment)
{
    say_goodbye();
    return usual_execve(path, arguments, environment);
}

static int on_fexecve(int fd, char *const *arguments, char *const *environment)
{
    say_goodbye();
    return usual_fexecve(fd, arguments, environment);
}

static void redirect(const struct module *interpreter, const char *name, void *replacement,
                     void **usual)
{
    *usual = dlsym(RTLD_DEFAULT, name);
    if (*usual)
        module_redirect(interpreter, name, replacement, NULL);
}

void exits_watch(const struct module *interpreter)
{
    redirect(interpreter, "_exit", on_exit_now, (void **)&usual_exit);
    redirect(interpreter, "execv", on_execv, (void **)&usual_execv);
    redirect(interpreter, "execve", on_execve, (void **)&usual_execve);
    redirect(interpreter, "fexecve", on_fexecve, (void **)&usual_fexecve);
}
