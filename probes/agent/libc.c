/* Functions that the runtime calls, and that an old glibc or musl does not export by these names.
 * No header of the C library may declare them here. */
#include <sys/syscall.h>

long syscall(long number, ...);
unsigned long long strtoull(const char *text, char **end, int base);

int stat(const char *path, void *status);
int lstat(const char *path, void *status);
unsigned long long __isoc23_strtoull(const char *text, char **end, int base);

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
