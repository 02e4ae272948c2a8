#include "target/process/access.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/fd.h"

EsViewpoint es_viewpoint_of(guint pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%u", pid);
    g_auto(EsFd) folder = open(path, O_PATH | O_CLOEXEC);
    struct stat owner;
    if (folder < 0 || fstat(folder, &owner) != 0)
        return (EsViewpoint){-1};
    return (EsViewpoint){openat(folder, "root", O_PATH | O_CLOEXEC), owner.st_uid, owner.st_gid};
}

void es_viewpoint_clear(EsViewpoint *viewpoint)
{
    if (viewpoint->root >= 0)
        close(g_steal_fd(&viewpoint->root));
}

/* Returns an O_PATH descriptor. */
static int look_up(const EsViewpoint *viewpoint, const char *path, int flags, struct statx *found)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC | flags,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    g_auto(EsFd) handle = (int)syscall(SYS_openat2, viewpoint->root, path, &how, sizeof how);
    if (handle < 0 || statx(handle, "", AT_EMPTY_PATH, STATX_BASIC_STATS, found) != 0)
        return -1;
    return g_steal_fd(&handle);
}

/* The kernel's own check is not enough. It counts our supplementary groups, and without
 * CAP_SETUID setfsuid() does nothing, so that it checks our rights and not the user's. */
static gboolean may_read(const EsViewpoint *viewpoint, const struct statx *file)
{
    return viewpoint->uid == 0 || file->stx_uid == viewpoint->uid ||
           file->stx_mode & (file->stx_gid == viewpoint->gid ? S_IRGRP : S_IROTH);
}

int es_open_as_user(const EsViewpoint *viewpoint, const char *path)
{
    int our_gid = setfsgid(viewpoint->gid), our_uid = setfsuid(viewpoint->uid);
    struct statx file;
    g_auto(EsFd) handle = look_up(viewpoint, path, 0, &file);
    int fd = handle >= 0 && may_read(viewpoint, &file) ? es_open_stored(handle) : -1;
    setfsuid(our_uid);
    setfsgid(our_gid);
    return fd;
}

int es_open_written(const EsViewpoint *viewpoint, const char *path)
{
    struct statx file;
    g_auto(EsFd) handle = look_up(viewpoint, path, O_NOFOLLOW, &file);
    if (handle < 0 || (file.stx_uid != 0 && file.stx_uid != viewpoint->uid) || file.stx_nlink > 1 ||
        file.stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return -1;
    return es_open_stored(handle);
}
