/* The checked functions that _FORTIFY_SOURCE calls where it knows the size of a buffer. musl has
 * none of them, so the agent brings its own. They are the only ones that it may need: a test fails
 * if it asks the C library for another. */
#undef _FORTIFY_SOURCE

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The compiler may emit a call only after link-time optimisation has dropped unused functions. */
#define CHECKED __attribute__((used))

void *__memcpy_chk(void *to, const void *from, size_t size, size_t room);
void *__memmove_chk(void *to, const void *from, size_t size, size_t room);
void *__memset_chk(void *to, int byte, size_t size, size_t room);
__attribute__((format(printf, 5, 6))) int __snprintf_chk(char *to, size_t size, int level,
                                                         size_t room, const char *format, ...);

static size_t fitting(size_t size, size_t room)
{
    if (size > room)
        abort();
    return size;
}

CHECKED void *__memcpy_chk(void *to, const void *from, size_t size, size_t room)
{
    return memcpy(to, from, fitting(size, room));
}

CHECKED void *__memmove_chk(void *to, const void *from, size_t size, size_t room)
{
    return memmove(to, from, fitting(size, room));
}

CHECKED void *__memset_chk(void *to, int byte, size_t size, size_t room)
{
    return memset(to, byte, fitting(size, room));
}

CHECKED int __snprintf_chk(char *to, size_t size, int level, size_t room, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(to, fitting(size, room), format, arguments);
    va_end(arguments);
    return length;
}
