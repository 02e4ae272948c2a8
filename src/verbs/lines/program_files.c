#include "verbs/lines/program_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "evalsnoop/abi.h"
#include "target/process/access.h"
#include "verbs/lines/file_text.h"

/* Most processes share one. */
typedef struct {
    EsViewpoint of;
    guint64 mount, inode; /* of the root */
    /* A namespace's mounts go with its last process, unless it is open. -1 while it has no users.
     */
    int mounts;
    guint users;
} Viewpoint;

struct EsProgramFiles {
    GPtrArray *viewpoints;
    GHashTable *by_process;
};

static void viewpoint_free(gpointer viewpoint)
{
    es_viewpoint_clear(&((Viewpoint *)viewpoint)->of);
    if (((Viewpoint *)viewpoint)->mounts >= 0)
        close(((Viewpoint *)viewpoint)->mounts);
    g_free(viewpoint);
}

EsProgramFiles *es_program_files_new(void)
{
    EsProgramFiles sources = {g_ptr_array_new_with_free_func(viewpoint_free),
                              g_hash_table_new(NULL, NULL)};
    return g_memdup2(&sources, sizeof sources);
}

void es_program_files_free(EsProgramFiles *sources)
{
    g_hash_table_unref(sources->by_process);
    g_ptr_array_unref(sources->viewpoints);
    g_free(sources);
}

static gboolean same_viewpoint(gconstpointer a, gconstpointer b)
{
    const Viewpoint *x = a, *y = b;
    return x->mount == y->mount && x->inode == y->inode && x->of.uid == y->of.uid &&
           x->of.gid == y->of.gid;
}

void es_program_files_add(EsProgramFiles *sources, guint64 process, guint pid)
{
    g_auto(EsViewpoint) seen = es_viewpoint_of(pid);
    struct statx place;
    if (seen.root < 0 || statx(seen.root, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &place) != 0)
        return;
    Viewpoint found = {seen, place.stx_mnt_id, place.stx_ino, -1};
    guint index;
    if (!g_ptr_array_find_with_equal_func(sources->viewpoints, &found, same_viewpoint, &index)) {
        index = sources->viewpoints->len;
        found.of.root = g_steal_fd(&seen.root);
        g_ptr_array_add(sources->viewpoints, g_memdup2(&found, sizeof found));
    }
    Viewpoint *viewpoint = sources->viewpoints->pdata[index];
    g_autofree char *namespace = g_strdup_printf("/proc/%u/ns/mnt", pid);
    if (viewpoint->mounts < 0)
        viewpoint->mounts = open(namespace, O_RDONLY | O_CLOEXEC);
    viewpoint->users +=
        g_hash_table_insert(sources->by_process, (gpointer)(guintptr)process, viewpoint);
}

void es_program_files_release(EsProgramFiles *sources, guint64 process)
{
    Viewpoint *viewpoint = g_hash_table_lookup(sources->by_process, (gpointer)(guintptr)process);
    if (viewpoint && viewpoint->users && !--viewpoint->users && viewpoint->mounts >= 0)
        close(g_steal_fd(&viewpoint->mounts));
}

GBytes *es_program_files_read(const EsProgramFiles *sources, guint64 process, const char *path,
                              guint64 *stamp)
{
    const Viewpoint *viewpoint =
        g_hash_table_lookup(sources->by_process, (gpointer)(guintptr)process);
    if (!viewpoint || path[0] != '/')
        return NULL;
    g_auto(EsFd) fd = es_open_as_user(&viewpoint->of, path);
    g_autoptr(GBytes) text = es_file_text_read(fd);
    /* Afterwards, so that a write during the reading shows. */
    struct stat file;
    if (!text || fstat(fd, &file) != 0)
        return NULL;
    *stamp =
        evalsnoop_file_stamp(file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
    return g_steal_pointer(&text);
}
