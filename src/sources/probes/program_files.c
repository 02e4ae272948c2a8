#include "sources/probes/program_files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "base/pool.h"
#include "evalsnoop/abi.h"
#include "target/process/access.h"

#define UTF8_MARK "\xef\xbb\xbf"

enum {
    VERSION_DIGITS = 12,
    LONGEST_LINE = 400,
    MAX_BYTES = 4 << 20,
};

GBytes *es_file_text_read(int fd)
{
    g_autofree char *text = fd < 0 ? NULL : g_malloc(MAX_BYTES + 1);
    gssize length = text ? read(fd, text, MAX_BYTES + 1) : -1;
    return length > 0 && length <= MAX_BYTES ? g_bytes_new(text, length) : NULL;
}

const char *es_file_text_version(GBytes *text)
{
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, text);
    return es_intern_for_ever(digest, VERSION_DIGITS);
}

GPtrArray *es_file_text_lines(GBytes *text)
{
    GPtrArray *lines = g_ptr_array_new();
    g_autofree char *whole = g_strndup(g_bytes_get_data(text, NULL), g_bytes_get_size(text));
    const char *line =
        whole && g_str_has_prefix(whole, UTF8_MARK) ? whole + strlen(UTF8_MARK) : whole;
    while (line && *line) {
        gsize length = strcspn(line, "\r\n");
        g_ptr_array_add(lines, (char *)es_intern_for_ever(line, MIN(length, LONGEST_LINE)));
        line += length;
        line += line[0] == '\r' && line[1] == '\n' ? 2 : *line != '\0';
    }
    return lines;
}

/* A root folder and a user. Most processes share one. */
typedef struct {
    EsViewpoint of;
    guint64 mount, inode; /* of the root */
    int mounts; /* the mount namespace, open so that it outlives its processes; -1 with no users */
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
    EsProgramFiles files = {g_ptr_array_new_with_free_func(viewpoint_free),
                            g_hash_table_new(NULL, NULL)};
    return g_memdup2(&files, sizeof files);
}

void es_program_files_free(EsProgramFiles *files)
{
    g_hash_table_unref(files->by_process);
    g_ptr_array_unref(files->viewpoints);
    g_free(files);
}

static gboolean same_viewpoint(gconstpointer a, gconstpointer b)
{
    const Viewpoint *x = a, *y = b;
    return x->mount == y->mount && x->inode == y->inode && x->of.uid == y->of.uid &&
           x->of.gid == y->of.gid;
}

void es_program_files_add(EsProgramFiles *files, guint64 process, guint pid)
{
    g_auto(EsViewpoint) seen = es_viewpoint_of(pid);
    struct statx root;
    if (seen.root < 0 || statx(seen.root, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &root) != 0)
        return;
    Viewpoint found = {seen, root.stx_mnt_id, root.stx_ino, -1};
    guint index;
    if (!g_ptr_array_find_with_equal_func(files->viewpoints, &found, same_viewpoint, &index)) {
        index = files->viewpoints->len;
        found.of.root = g_steal_fd(&seen.root);
        g_ptr_array_add(files->viewpoints, g_memdup2(&found, sizeof found));
    }
    Viewpoint *viewpoint = files->viewpoints->pdata[index];
    g_autofree char *namespace = g_strdup_printf("/proc/%u/ns/mnt", pid);
    if (viewpoint->mounts < 0)
        viewpoint->mounts = open(namespace, O_RDONLY | O_CLOEXEC);
    viewpoint->users +=
        g_hash_table_insert(files->by_process, (gpointer)(guintptr)process, viewpoint);
}

void es_program_files_release(EsProgramFiles *files, guint64 process)
{
    Viewpoint *viewpoint = g_hash_table_lookup(files->by_process, (gpointer)(guintptr)process);
    if (viewpoint && viewpoint->users && !--viewpoint->users && viewpoint->mounts >= 0)
        close(g_steal_fd(&viewpoint->mounts));
}

GBytes *es_program_files_read(const EsProgramFiles *files, guint64 process, const char *path,
                              guint64 *stamp)
{
    const Viewpoint *viewpoint =
        g_hash_table_lookup(files->by_process, (gpointer)(guintptr)process);
    if (!viewpoint || path[0] != '/')
        return NULL;
    g_auto(EsFd) fd = es_open_as_user(&viewpoint->of, path);
    g_autoptr(GBytes) text = es_file_text_read(fd);
    /* The stamp is taken after the reading, so that a write during it shows. */
    struct stat file;
    if (!text || fstat(fd, &file) != 0)
        return NULL;
    *stamp =
        evalsnoop_file_stamp(file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
    return g_steal_pointer(&text);
}
