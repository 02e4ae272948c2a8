/* The loader's side of bpf/inode.bpf.h. */
#pragma once

#include <bpf/libbpf.h>
#include <glib.h>

#include "bpf/inode.h"

/* The program `find_inode` and the variable `inode_query` of a loaded skeleton. */
typedef struct {
    const struct bpf_program *program;
    struct es_inode_query *query;
} EsInodeFinder;

/* The file behind an address of a process. Fails if nothing is mapped there. */
gboolean es_inode_at(const EsInodeFinder *finder, guint pid, guint64 address,
                     struct es_inode *inode);

/* The file that a uprobe would be put in now, if it were attached through this descriptor. */
gboolean es_inode_of(const EsInodeFinder *finder, int fd, struct es_inode *inode);
