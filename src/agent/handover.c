#include "agent/handover.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/fd.h"
#include "probes/agent/bootstrap/bootstrap.h"
#include "target/process/proc.h"

#define MEMFD_PATH "/memfd:" EVALSNOOP_MEMFD_NAME

enum {
    MAX_REASON_BYTES = 512,
};

static gboolean is_our_path(const char *path)
{
    return g_strcmp0(path, MEMFD_PATH " (deleted)") == 0;
}

static gboolean is_our_link(const char *link)
{
    g_autofree char *path = g_file_read_link(link, NULL);
    return is_our_path(path);
}

static int reopen(int fd, int flags)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    return open(link, flags | O_CLOEXEC | O_NONBLOCK);
}

/* The process decides what its descriptors lead to, and this one may be able to write to any file.
 * So the file is pinned first, and then shown to be a memfd of that name. */
static int open_if_ours(const char *link)
{
    g_auto(EsFd) handle = open(link, O_PATH | O_CLOEXEC);
    g_auto(EsFd) sample = memfd_create("sample", MFD_CLOEXEC);
    g_autofree char *pinned = g_strdup_printf("/proc/self/fd/%d", handle);
    struct stat file, memfd;
    return fstat(handle, &file) == 0 && fstat(sample, &memfd) == 0 && file.st_dev == memfd.st_dev &&
                   is_our_link(pinned)
               ? reopen(handle, O_RDWR)
               : -1;
}

int es_handover_open(guint pid)
{
    g_autofree char *folder = g_strdup_printf("/proc/%u/fd", pid);
    g_autoptr(GDir) descriptors = g_dir_open(folder, 0, NULL);
    for (const char *name; descriptors && (name = g_dir_read_name(descriptors));) {
        g_autofree char *link = g_build_filename(folder, name, NULL);
        g_auto(EsFd) memfd = is_our_link(link) ? open_if_ours(link) : -1;
        if (memfd >= 0 && !(fcntl(memfd, F_GET_SEALS) & EVALSNOOP_SEAL_ENDED))
            return g_steal_fd(&memfd);
    }
    return -1;
}

static gboolean check_loaded(int memfd, guint pid, GError **error)
{
    char start[MAX_REASON_BYTES] = "";
    if (pread(memfd, start, sizeof start - 1, 0) > 0 && memcmp(start, ELFMAG, SELFMAG) == 0)
        return TRUE;
    g_autofree char *reason = g_utf8_make_valid(start, -1);
    return es_fail(error,
                   "it needs /proc, and leave to map a memfd as code; "
                   "otherwise use `evalsnoop prepare`, and restart the process",
                   "process %u could not load the agent: %s", pid, reason);
}

EsHandoverState es_handover_state(int memfd, guint pid, GError **error)
{
    gboolean is_mine = flock(memfd, LOCK_EX | LOCK_NB) == 0;
    int seals = fcntl(memfd, F_GET_SEALS);
    if (!(seals & EVALSNOOP_SEAL_ENDED))
        return is_mine && !(seals & EVALSNOOP_SEAL_FILLED) ? ES_HANDOVER_EMPTY
                                                           : ES_HANDOVER_UNDER_WAY;
    if (!(seals & EVALSNOOP_SEAL_TRIED))
        return ES_HANDOVER_ABANDONED;
    return check_loaded(memfd, pid, error) ? ES_HANDOVER_LOADED : ES_HANDOVER_FAILED;
}

gboolean es_handover_fill(int memfd, GBytes *agent, GError **error)
{
    gsize size;
    const void *data = g_bytes_get_data(agent, &size);
    return (ftruncate(memfd, (off_t)size) == 0 && pwrite(memfd, data, size, 0) == (gssize)size) ||
           es_fail(error, "check the limits on memory and on the size of files",
                   "cannot hand the agent over: %s", g_strerror(errno));
}

/* An image keeps its descriptor, which must not be the one that holds the lock. */
const EsImage *es_handover_image(int memfd)
{
    g_auto(EsFd) fd = reopen(memfd, O_RDONLY);
    return fd < 0 ? NULL : es_image_of(fd, MEMFD_PATH);
}

void es_handover_release(int memfd)
{
    fcntl(memfd, F_ADD_SEALS, EVALSNOOP_SEAL_FILLED);
}

int es_handover_open_loaded(guint pid)
{
    g_autoptr(GArray) mappings = es_proc_mappings(pid, NULL);
    for (guint i = 0; mappings && i < mappings->len; i++) {
        const EsMapping *mapping = &g_array_index(mappings, EsMapping, i);
        if (mapping->executable && is_our_path(mapping->path))
            return es_proc_open_mapped(pid, mapping);
    }
    return -1;
}
