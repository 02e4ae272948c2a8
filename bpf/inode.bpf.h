/* An iterator that tells the loader which inode lies behind an address of a process. Programs that
 * are attached to files include it. inode.h says why stat() will not do. */
#pragma once

#include "bpf/inode.h"
#include "bpf/kernel.h"

struct es_inode_query inode_query; /* one is enough, as only the loader's main thread iterates */

SEC("iter/task_vma")
int find_inode(struct bpf_iter__task_vma *context)
{
    struct vm_area_struct *mapping = context->vma;
    if (!mapping || inode_query.address < mapping->vm_start ||
        inode_query.address >= mapping->vm_end)
        return 0;
    struct inode *inode = BPF_CORE_READ(mapping, vm_file, f_inode);
    inode_query.is_mapped = true;
    inode_query.inode.address = (__u64)inode;
    inode_query.inode.device = BPF_CORE_READ(inode, i_sb, s_dev);
    inode_query.inode.number = BPF_CORE_READ(inode, i_ino);
    inode_query.inode.generation = BPF_CORE_READ(inode, i_generation);
    return 0;
}
