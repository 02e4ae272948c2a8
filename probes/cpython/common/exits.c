#include "exits.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include "evalsnoop/evalsnoop.h"

static pid_t owner;

/* In a probed build, a call by name from here would go through the very slot that is redirected. */
static void (*usual_exit)(int status);
static int (*usual_execv)(const char *path, char *const *arguments);
static int (*usual_execve)(const char *path, char *const *arguments, char *const *environment);
static int (*usual_fexecve)(int fd, char *const *arguments, char *const *environment);

/* A child of vfork() comes here too, with its parent's memory and counts. */
static void say_goodbye(void)
{
    if (getpid() == owner)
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

static void own(void)
{
    owner = getpid();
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
    own();
    pthread_atfork(NULL, NULL, own);
    redirect(interpreter, "_exit", on_exit_now, (void **)&usual_exit);
    redirect(interpreter, "execv", on_execv, (void **)&usual_execv);
    redirect(interpreter, "execve", on_execve, (void **)&usual_execve);
    redirect(interpreter, "fexecve", on_fexecve, (void **)&usual_fexecve);
}
