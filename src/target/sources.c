#include "target/sources.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/fd.h"

enum {
    MAX_SOURCE_BYTES = 4 << 20,
};

/* Most processes share one. */
typedef struct {
    int root;
    guint64 mount, inode;
    uid_t uid;
    gid_t gid;
} Viewpoint;

struct EsSources {
    GPtrArray *viewpoints;
    GHashTable *by_process;
};

static void viewpoint_free(gpointer viewpoint)
{
    close(((Viewpoint *)viewpoint)->root);
    g_free(viewpoint);
}

EsSources *es_sources_new(void)
{
    EsSources sources = {g_ptr_array_new_with_free_func(viewpoint_free),
                         g_hash_table_new(NULL, NULL)};
    return g_memdup2(&sources, sizeof sources);
}

void es_sources_free(EsSources *sources)
{
    g_hash_table_unref(sources->by_process);
    g_ptr_array_unref(sources->viewpoints);
    g_free(sources);
}

static gboolean same_viewpoint(gconstpointer a, gconstpointer b)
{
    const Viewpoint *x = a, *y = b;
    return x->mount == y->mount && x->inode == y->inode && x->uid == y->uid && x->gid == y->gid;
}

void es_sources_add(EsSources *sources, guint64 process, guint pid)
{
    g_autofree char *folder = g_strdup_printf("/proc/%u", pid);
    g_autofree char *path = g_strconcat(folder, "/root", NULL);
    g_auto(EsFd) root = open(path, O_PATH | O_CLOEXEC);
    struct stat owner;
    struct statx place;
    if (root < 0 || stat(folder, &owner) != 0 ||
        statx(root, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &place) != 0)
        return;
    Viewpoint found = {-1, place.stx_mnt_id, place.stx_ino, owner.st_uid, owner.st_gid};
    guint index = sources->viewpoints->len;
    if (!g_ptr_array_find_with_equal_func(sources->viewpoints, &found, same_viewpoint, &index)) {
        found.root = g_steal_fd(&root);
        g_ptr_array_add(sources->viewpoints, g_memdup2(&found, sizeof found));
    }
    g_hash_table_insert(sources->by_process, (gpointer)(guintptr)process,
                        sources->viewpoints->pdata[index]);
}

/* O_PATH first: merely opening a device or a FIFO can block or have effects. */
static int open_source(int root, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    g_auto(EsFd) handle = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    struct stat file;
    if (handle < 0 || fstat(handle, &file) != 0 || !S_ISREG(file.st_mode) || !file.st_size)
        return -1;
    g_autofree char *reopened = g_strdup_printf("/proc/self/fd/%d", handle);
    return open(reopened, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

char *es_sources_read(const EsSources *sources, guint64 process, const char *path)
{
    const Viewpoint *viewpoint =
        g_hash_table_lookup(sources->by_process, (gpointer)(guintptr)process);
    if (!viewpoint || path[0] != '/')
        return NULL;
    /* The target chooses the path, so it is opened with the target's rights and not with ours. */
    int our_gid = setfsgid(viewpoint->gid), our_uid = setfsuid(viewpoint->uid);
    g_auto(EsFd) fd = open_source(viewpoint->root, path);
    setfsuid(our_uid);
    setfsgid(our_gid);
    g_autofree char *text = fd < 0 ? NULL : g_malloc(MAX_SOURCE_BYTES + 1);
    gssize length = text ? read(fd, text, MAX_SOURCE_BYTES + 1) : -1;
    return length > 0 && length <= MAX_SOURCE_BYTES ? g_strndup(text, length) : NULL;
}
