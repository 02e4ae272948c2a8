#include "exits.h"

#include <pthread.h>
#include <unistd.h>

#include "evalsnoop/evalsnoop.h"

static pid_t owner;

/* A child of vfork() comes here too, with its parent's memory and counts. */
static void say_goodbye(void)
{
    if (getpid() == owner)
        evalsnoop_goodbye();
}

static void on_exit_now(int status)
{
    say_goodbye();
    _exit(status);
}

static int on_execv(const char *path, char *const *arguments)
{
    say_goodbye();
    return execv(path, arguments);
}

static int on_execve(const char *path, char *const *arguments, char *const *environment)
{
    say_goodbye();
    return execve(path, arguments, environment);
}

static int on_fexecve(int fd, char *const *arguments, char *const *environment)
{
    say_goodbye();
    return fexecve(fd, arguments, environment);
}

static void own(void)
{
    owner = getpid();
}

void exits_watch(const struct module *interpreter)
{
    own();
    pthread_atfork(NULL, NULL, own);
    module_redirect(interpreter, "_exit", on_exit_now, NULL);
    module_redirect(interpreter, "execv", on_execv, NULL);
    module_redirect(interpreter, "execve", on_execve, NULL);
    module_redirect(interpreter, "fexecve", on_fexecve, NULL);
}
