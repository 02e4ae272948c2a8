#include "sources/uprobes/attachments.h"

#include <bpf/bpf.h>
#include <gelf.h>
#include <glib-unix.h>
#include <sys/inotify.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/fd.h"
#include "session/bpf.h"
#include "target/elf/elf_file.h"
#include "target/process/layers.h"

struct EsAttachments {
    const EsFollower *follower;
    EsAttacher attacher;
    GPtrArray *all;
    guint latest_number;
    int writes; /* an inotify descriptor; without one, a write is found at the next pruning */
    guint watch;
};

/* The sooner the uprobes leave an overwritten file, the likelier that nothing has run it yet. */
static gboolean on_write(int fd, GIOCondition condition, gpointer attachments)
{
    char events[4096];
    if (read(fd, events, sizeof events) > 0)
        es_attachments_prune(attachments);
    return G_SOURCE_CONTINUE;
}

EsAttachments *es_attachments_new(const EsFollower *follower, EsAttacher attacher)
{
    EsAttachments *attachments = g_new(EsAttachments, 1);
    *attachments = (EsAttachments){follower, attacher, g_ptr_array_new(),
                                   .writes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK)};
    if (attachments->writes >= 0)
        attachments->watch = g_unix_fd_add(attachments->writes, G_IO_IN, on_write, attachments);
    return attachments;
}

static void detach(gpointer data, gpointer context)
{
    EsAttachment *attachment = data;
    const EsAttachments *attachments = context;
    g_ptr_array_unref(attachment->links);
    inotify_rm_watch(attachments->writes, attachment->write_watch);
    if (attachment->lease_locks >= 0)
        close(attachment->lease_locks);
    g_ptr_array_unref(attachment->images);
    g_free(attachment);
}

void es_attachments_free(EsAttachments *attachments)
{
    g_ptr_array_foreach(attachments->all, detach, attachments);
    g_ptr_array_unref(attachments->all);
    g_clear_handle_id(&attachments->watch, g_source_remove);
    if (attachments->writes >= 0)
        close(attachments->writes);
    g_free(attachments);
}

/* Asks the kernel which file lies behind an address of a process. Fails if none is mapped there. */
static gboolean inode_at(const EsAttachments *attachments, guint pid, guint64 address,
                         struct es_inode *inode)
{
    struct es_inode_query *query = attachments->attacher.inode_query;
    *query = (struct es_inode_query){address};
    union bpf_iter_link_info which = {.task.pid = pid};
    g_auto(EsFd) link = es_bpf_iterator(attachments->attacher.find_inode, &which);
    g_auto(EsFd) run = link < 0 ? -1 : bpf_iter_create(link);
    /* The program writes no output, so one read takes it through all the mappings. */
    G_GNUC_UNUSED gssize nothing = run < 0 ? 0 : read(run, &(char){0}, 1);
    *inode = query->inode;
    return query->is_mapped != 0;
}

/* The file that a uprobe would be put in now, if it were attached through this descriptor. */
static gboolean inode_of(const EsAttachments *attachments, int fd, struct es_inode *inode)
{
    /* After an overlay's copy-up an open descriptor still leads to the old file, so reopen it. */
    g_auto(EsFd) anew = es_open_stored(fd);
    void *page = anew < 0 ? MAP_FAILED : mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, anew, 0);
    if (page == MAP_FAILED)
        return FALSE;
    gboolean found = inode_at(attachments, getpid(), (guintptr)page, inode);
    munmap(page, 1);
    return found;
}

static gboolean leads_to(const EsAttachments *attachments, int fd, const struct es_inode *inode)
{
    struct es_inode found;
    return inode_of(attachments, fd, &found) && found.address == inode->address;
}

/* `cp` keeps a file's inode. The uprobes then stay at offsets that mean nothing in the new code. */
static gboolean is_overwritten(const EsAttachments *attachments, const EsAttachment *attachment,
                               const EsImage *image)
{
    return es_elf_probes_checksum(image->fd) != attachment->checksum &&
           leads_to(attachments, image->fd, &attachment->inode);
}

/* A uprobe keeps its inode in memory, so no other file can have taken that address. */
static EsAttachment *reuse(EsAttachments *attachments, const struct es_inode *inode,
                           const EsImage *image)
{
    for (guint i = 0; i < attachments->all->len; i++) {
        EsAttachment *attachment = attachments->all->pdata[i];
        if (attachment->inode.address != inode->address)
            continue;
        if (g_ptr_array_find(attachment->images, image, NULL))
            return attachment;
        if (is_overwritten(attachments, attachment, image)) {
            detach(g_ptr_array_remove_index_fast(attachments->all, i), attachments);
            return NULL;
        }
        g_ptr_array_add(attachment->images, es_image_ref(image));
        return attachment;
    }
    return NULL;
}

static void link_free(gpointer link)
{
    bpf_link__destroy(link);
}

static EsAttachment *attach(EsAttachments *attachments, int fd, const struct es_inode *inode,
                            const EsImage *image, GError **error)
{
    EsAttachment *attachment = g_new(EsAttachment, 1);
    *attachment = (EsAttachment){++attachments->latest_number,
                                 *inode,
                                 es_elf_probes_checksum(fd),
                                 .images = g_ptr_array_new_with_free_func(es_image_unref),
                                 .links = g_ptr_array_new_with_free_func(link_free),
                                 .lease_locks = -1};
    g_ptr_array_add(attachment->images, es_image_ref(image));
    if (!attachments->attacher.attach(attachment, fd, attachments->attacher.skeleton, error) ||
        !(leads_to(attachments, fd, inode) ||
          es_fail(error, "try again", "%s was replaced while evalsnoop attached to it",
                  image->path))) {
        detach(attachment, attachments);
        return NULL;
    }
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    attachment->write_watch = inotify_add_watch(attachments->writes, path, IN_MODIFY);
    attachment->first_id = es_follower_next_id(attachments->follower);
    g_ptr_array_add(attachments->all, attachment);
    return attachment;
}

const EsAttachment *es_attach_to_image(EsAttachments *attachments, const EsImage *image,
                                       GError **error)
{
    struct es_inode inode;
    if (!inode_of(attachments, image->fd, &inode)) {
        es_set_error(error, ES_ERROR_FAILED, "`evalsnoop doctor` checks this host",
                     "cannot tell which file %s is to the kernel", image->path);
        return NULL;
    }
    EsAttachment *attachment = reuse(attachments, &inode, image);
    return attachment ? attachment : attach(attachments, image->fd, &inode, image, error);
}

/* An address in the provider's machine code, where its probes are. */
static guint64 code_address(const EsProvider *provider)
{
    const GArray *segments = provider->image->segments;
    for (guint i = 0; i < segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(segments, GElf_Phdr, i);
        if (segment->p_flags & PF_X)
            return provider->bias + segment->p_vaddr;
    }
    return 0;
}

/* After a copy-up a process keeps the lower layer's file, which no path in its container leads
 * to. */
static int open_lower(const EsAttachments *attachments, const EsProcess *process,
                      const EsProvider *provider, const struct es_inode *inode)
{
    g_autoptr(GArray) files = es_open_lower_layers(process->pid, code_address(provider));
    int found = -1;
    for (guint i = 0; i < files->len; i++) {
        g_auto(EsFd) fd = g_array_index(files, int, i);
        if (found < 0 && leads_to(attachments, fd, inode))
            found = g_steal_fd(&fd);
    }
    return found;
}

const EsAttachment *es_attach_to_process(EsAttachments *attachments, const EsProcess *process,
                                         const EsProvider *provider, GError **error)
{
    const EsImage *image = provider->image;
    struct es_inode inode;
    /* If the process has gone, attach all the same: the next one that runs this file will need
     * it. */
    if (!inode_at(attachments, process->pid, code_address(provider), &inode) ||
        !es_follower_is_settled(attachments->follower, process))
        return es_attach_to_image(attachments, image, error);
    EsAttachment *attachment = reuse(attachments, &inode, image);
    if (attachment)
        return attachment;
    if (leads_to(attachments, image->fd, &inode))
        return attach(attachments, image->fd, &inode, image, error);
    g_auto(EsFd) lower = open_lower(attachments, process, provider, &inode);
    if (lower >= 0)
        return attach(attachments, lower, &inode, image, error);
    if (!inode_at(attachments, process->pid, code_address(provider), &inode))
        return es_attach_to_image(attachments, image, error);
    es_set_error(
        error, ES_ERROR_FAILED, "restart the process, and trace it then",
        "the code that it runs is no longer that of %s, which may have been changed in its "
        "container since it started, so probes would never fire in it",
        image->path);
    return NULL;
}

const EsAttachment *es_attachment_numbered(const EsAttachments *attachments, guint number)
{
    for (guint i = 0; i < attachments->all->len; i++) {
        const EsAttachment *attachment = attachments->all->pdata[i];
        if (attachment->number == number)
            return attachment;
    }
    return NULL;
}

void es_attachments_prune(EsAttachments *attachments)
{
    for (guint i = attachments->all->len; i--;) {
        EsAttachment *attachment = attachments->all->pdata[i];
        for (guint k = attachment->images->len; k--;)
            if (es_image_is_retired(attachment->images->pdata[k]))
                g_ptr_array_remove_index_fast(attachment->images, k);
        if (!attachment->images->len ||
            is_overwritten(attachments, attachment, attachment->images->pdata[0]))
            detach(g_ptr_array_remove_index_fast(attachments->all, i), attachments);
    }
}
