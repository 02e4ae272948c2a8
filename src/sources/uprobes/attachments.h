/* The files that one BPF program is attached to, each once.
 *
 * A uprobe belongs to an inode. Many EsImages can be one inode, as in containers that share a
 * layer. And one EsImage can be two, before and after an overlay has copied the file up. So this
 * asks the kernel which inode each process has really mapped, and goes by that. */
#pragma once

#include "bpf/inode.h"
#include "session/follower.h"

typedef struct {
    guint number; /* from 1, never reused */
    struct es_inode inode;
    guint64 checksum;  /* es_elf_probes_checksum() */
    guint64 first_id;  /* processes with this id or a higher one began after the attach */
    GPtrArray *images; /* that it has served; never empty */
    GPtrArray *links;
    int write_watch;
    guint32 lease;   /* only for our own probes: see sources/probes/maps.c */
    int lease_locks; /* or -1; closed after the links are gone */
} EsAttachment;

/* A loaded BPF skeleton that includes bpf/inode.bpf.h, and how to attach it to a file. */
typedef struct {
    const struct bpf_program *find_inode;
    struct es_inode_query *inode_query;
    /* Fills `links`, and the lease if it takes one, for the open file `fd`. */
    gboolean (*attach)(EsAttachment *attachment, int fd, void *skeleton, GError **error);
    void *skeleton;
} EsAttacher;

typedef struct EsAttachments EsAttachments;

EsAttachments *es_attachments_new(const EsFollower *follower, EsAttacher attacher);
void es_attachments_free(EsAttachments *attachments);

/* These attach unless that is done already: to the file that a process which started now would map,
 * or to the one that this process has mapped. */
const EsAttachment *es_attach_to_image(EsAttachments *attachments, const EsImage *image,
                                       GError **error);
const EsAttachment *es_attach_to_process(EsAttachments *attachments, const EsProcess *process,
                                         const EsProvider *provider, GError **error);

/* NULL if there is none any more. */
const EsAttachment *es_attachment_numbered(const EsAttachments *attachments, guint number);

/* Detaches from the files whose images have all been retired, or that have been overwritten. */
void es_attachments_prune(EsAttachments *attachments);
