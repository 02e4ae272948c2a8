/* Even a static glibc loads shared libraries: those that /etc/nsswitch.conf names, and converters
 * between character sets. The host's are made for another glibc, and can crash this one. So every
 * such load fails here, which glibc takes to mean that the library is not installed. */
#include <stddef.h>

void *__wrap___libc_dlopen_mode(const char *name, int mode)
{
    return NULL;
}
