/* Shared by inode.bpf.h and the loader: which file lies behind a mapping.
 *
 * The kernel keys a uprobe on the inode that holds the data. stat() does not tell which that is:
 * each overlay mount of one image gives the same file another device number, and a file that has
 * been copied up keeps the numbers of the one that it replaces. */
#pragma once

#include <linux/types.h>

struct es_inode {
    __u64 address; /* in the kernel, and so never shown; 0 for memory that has no file */
    /* These tell inodes apart too, except across subvolumes of btrfs. */
    __u64 device, number, generation;
};

struct es_inode_query {
    __u64 address; /* in the process */
    __u64 is_mapped;
    struct es_inode inode;
};
