#include "base/fd.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

int es_open_stored(int handle)
{
    struct stat file;
    struct statfs system;
    /* Only /proc and /sys need naming: other virtual file systems give their files a size of 0. */
    if (fstat(handle, &file) != 0 || !S_ISREG(file.st_mode) || !file.st_size ||
        fstatfs(handle, &system) != 0 || system.f_type == PROC_SUPER_MAGIC ||
        system.f_type == SYSFS_MAGIC)
        return -1;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", handle);
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}
