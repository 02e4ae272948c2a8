#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>

static const FakeFile *known;

void fake_files(const FakeFile *files)
{
    known = files;
}

/* es_open_stored() opens a descriptor again, by its number. */
static gboolean is_descriptor(const char *path)
{
    static const char folder[] = "/proc/self/fd/";
    return g_str_has_prefix(path, folder) &&
           g_ascii_string_to_unsigned(path + sizeof folder - 1, 10, 3, G_MAXINT, NULL, NULL);
}

int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    if (!known || is_descriptor(path))
        return openat(AT_FDCWD, path, flags, mode);
    for (const FakeFile *file = known; file->ending; file++)
        if (file->contents.size && g_str_has_suffix(path, file->ending))
            return take_file(&(Input){file->contents.at, file->contents.size});
    errno = ENOENT;
    return -1;
}
