/* Functions that the runtime calls, and that some glibc or musl does not export by these names.
 * No header of the C library may declare them here. */
#include <sys/syscall.h>

typedef void fork_handler(void);

long syscall(long number, ...);
void *dlsym(void *library, const char *name);
__attribute__((weak)) int __register_atfork(fork_handler *before, fork_handler *in_parent,
                                            fork_handler *in_child, void *library);
unsigned long long strtoull(const char *text, char **end, int base);

int stat(const char *path, void *status);
int lstat(const char *path, void *status);
unsigned long long __isoc23_strtoull(const char *text, char **end, int base);
int pthread_atfork(fork_handler *before, fork_handler *in_parent, fork_handler *in_child);

enum {
    FROM_WORKING_FOLDER = -100, /* AT_FDCWD */
    NOT_THROUGH_LINK = 0x100,   /* AT_SYMLINK_NOFOLLOW */
};

int stat(const char *path, void *status)
{
    return (int)syscall(SYS_newfstatat, FROM_WORKING_FOLDER, path, status, 0);
}

int lstat(const char *path, void *status)
{
    return (int)syscall(SYS_newfstatat, FROM_WORKING_FOLDER, path, status, NOT_THROUGH_LINK);
}

/* The headers of glibc 2.38 and later turn strtoull() into this. */
unsigned long long __isoc23_strtoull(const char *text, char **end, int base)
{
    return strtoull(text, end, base);
}

/* musl has only the usual name. On arm64, glibc has only its own, whose last argument is the
 * library that might be unloaded. */
int pthread_atfork(fork_handler *before, fork_handler *in_parent, fork_handler *in_child)
{
    if (__register_atfork)
        return __register_atfork(before, in_parent, in_child, 0);
    int (*usual)(fork_handler *, fork_handler *, fork_handler *) = dlsym(0, "pthread_atfork");
    return usual(before, in_parent, in_child);
}
