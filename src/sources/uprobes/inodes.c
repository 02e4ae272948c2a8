#include "sources/uprobes/inodes.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#include "base/fd.h"
#include "target/process/access.h"

gboolean es_inode_at(const EsInodeFinder *finder, guint pid, guint64 address,
                     struct es_inode *inode)
{
    *finder->query = (struct es_inode_query){address};
    union bpf_iter_link_info which = {.task.pid = pid};
    LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &which, .iter_info_len = sizeof which);
    g_auto(EsFd) link =
        bpf_link_create(bpf_program__fd(finder->program), 0, BPF_TRACE_ITER, &options);
    g_auto(EsFd) walk = link < 0 ? -1 : bpf_iter_create(link);
    /* The program writes nothing there, so one read takes it through all the mappings. */
    G_GNUC_UNUSED gssize nothing = walk < 0 ? 0 : read(walk, &(char){0}, 1);
    *inode = finder->query->inode;
    return finder->query->is_mapped != 0;
}

gboolean es_inode_of(const EsInodeFinder *finder, int fd, struct es_inode *inode)
{
    /* An open file stays with what it was before a copy-up, but its path does not. */
    g_auto(EsFd) anew = es_open_stored(fd);
    void *page = anew < 0 ? MAP_FAILED : mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, anew, 0);
    if (page == MAP_FAILED)
        return FALSE;
    gboolean found = es_inode_at(finder, getpid(), (guintptr)page, inode);
    munmap(page, 1);
    return found;
}
