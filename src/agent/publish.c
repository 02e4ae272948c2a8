#include "agent/publish.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/fd.h"

enum {
    FOLDER_MODE = 0755,
    FILE_MODE = 0644,
};

gboolean es_publish_folder(const char *path)
{
    mode_t mask = umask(0);
    gboolean is_made = g_mkdir_with_parents(path, FOLDER_MODE) == 0;
    umask(mask);
    return is_made;
}

static gboolean is_published(const char *path, GBytes *contents)
{
    gsize size;
    const char *wanted = g_bytes_get_data(contents, &size);
    struct stat file;
    g_auto(EsFd) fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &file) != 0 || file.st_mode != (S_IFREG | FILE_MODE) ||
        (file.st_uid != 0 && file.st_uid != geteuid()) || (gsize)file.st_size != size)
        return FALSE;
    g_autofree char *found = g_malloc(size);
    return read(fd, found, size) == (gssize)size && memcmp(found, wanted, size) == 0;
}

static gboolean fill(int fd, GBytes *contents)
{
    gsize size;
    const char *data = g_bytes_get_data(contents, &size);
    for (gssize count; size; data += count, size -= count)
        if ((count = write(fd, data, size)) <= 0)
            return FALSE;
    return fchmod(fd, FILE_MODE) == 0 && fsync(fd) == 0;
}

gboolean es_publish_file(const char *path, GBytes *contents)
{
    if (is_published(path, contents))
        return TRUE;
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    g_auto(EsFd) fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0)
        return FALSE;
    /* Another run may have published the file meanwhile, and have its uprobes on that one. */
    gboolean is_done =
        fill(fd, contents) && (renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_NOREPLACE) == 0 ||
                               is_published(path, contents) || rename(draft, path) == 0);
    int code = errno;
    unlink(draft);
    errno = code;
    return is_done;
}
