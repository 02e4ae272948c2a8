#include "sources/uprobes/attachments.h"

#include <gelf.h>
#include <glib-unix.h>
#include <sys/inotify.h>

#include "base/error.h"
#include "base/fd.h"
#include "sources/uprobes/usdt.h"
#include "target/elf/elf_file.h"
#include "target/process/layers.h"

struct EsAttachments {
    const EsFollower *follower;
    EsInodeFinder finder;
    EsAttacher attacher;
    GPtrArray *all;
    guint latest_number;
    int writes; /* an inotify descriptor; if there is none, the next collection notices a write */
    guint watch;
};

/* The sooner an overwritten file is let go of, the likelier that nothing has run it yet. */
static gboolean on_write(int fd, GIOCondition condition, gpointer attachments)
{
    char events[4096];
    if (read(fd, events, sizeof events) > 0)
        es_attachments_prune(attachments);
    return G_SOURCE_CONTINUE;
}

EsAttachments *es_attachments_new(const EsFollower *follower, EsInodeFinder finder,
                                  EsAttacher attacher)
{
    EsAttachments *attachments = g_new(EsAttachments, 1);
    *attachments = (EsAttachments){follower, finder, attacher, g_ptr_array_new(),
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
    if (attachment->own)
        attachments->attacher.free_own(attachment->own);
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

static gboolean leads_to(const EsAttachments *attachments, int fd, const struct es_inode *inode)
{
    struct es_inode found;
    return es_inode_of(&attachments->finder, fd, &found) && found.address == inode->address;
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

static EsAttachment *attach(EsAttachments *attachments, int fd, const struct es_inode *inode,
                            const EsImage *image, GError **error)
{
    EsAttachment *attachment = g_new(EsAttachment, 1);
    *attachment = (EsAttachment){++attachments->latest_number, *inode, es_elf_probes_checksum(fd),
                                 .images = g_ptr_array_new_with_free_func(es_image_unref),
                                 .links = es_usdt_links_new()};
    g_ptr_array_add(attachment->images, es_image_ref(image));
    if (!attachments->attacher.attach(attachment, fd, attachments->attacher.context, error) ||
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
    if (!es_inode_of(&attachments->finder, image->fd, &inode)) {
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

/* A process keeps the lower layer's file after a copy-up, and no path in its container leads there.
 */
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
    /* If it has gone, the next one like it will need the attachment. */
    if (!es_inode_at(&attachments->finder, process->pid, code_address(provider), &inode) ||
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
    if (!es_inode_at(&attachments->finder, process->pid, code_address(provider), &inode))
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
