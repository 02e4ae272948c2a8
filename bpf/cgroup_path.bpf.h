/* Whether a task is in the chosen cgroup, or below it.
 *
 * A service's restart removes its cgroup and makes another of the same name, with a new id. So the
 * cgroup is known by its path, which is compared name by name, and nothing has to be updated when
 * it is made again. The names are the kernel's, from the true root down, because the loader may see
 * only a part of the tree through its namespace or its mounts. */
#pragma once

#include "bpf/follow.h"
#include "bpf/kernel.h"

#define MAX_CGROUP_STEPS 65536 /* from a task's cgroup up to the root */

/* The chosen cgroup's depth, and the name at each level of its path. */
__u32 cgroup_level;
struct es_cgroup_name cgroup_names[ES_MAX_CGROUP_LEVEL]; /* the root has none */

static __always_inline void read_name(struct cgroup *group, struct es_cgroup_name *name)
{
    bpf_probe_read_kernel_str(name, sizeof *name, BPF_CORE_READ(group, kn, name));
}

static __always_inline struct es_cgroup_name *name_at(__u64 level)
{
    return &cgroup_names[(level - 1) % ES_MAX_CGROUP_LEVEL];
}

static __always_inline void learn_name(struct cgroup *group)
{
    __u32 level = BPF_CORE_READ(group, level);
    if (level > cgroup_level)
        cgroup_level = level;
    if (level)
        read_name(group, name_at(level));
}

/* Global, so that the verifier goes through it only once. */
__noinline int has_chosen_name(__u64 group, __u32 level)
{
    struct es_cgroup_name name = {0};
    const struct es_cgroup_name *chosen = name_at(level);
    read_name((struct cgroup *)group, &name);
    for (int i = 0; i < ES_CGROUP_NAME_WORDS; i++)
        if (name.words[i] != chosen->words[i])
            return false;
    return true;
}

/* Moves `at` to its parent, and stops the loop if its name is wrong or it is the root. */
static long climb(__u32 index, struct cgroup **at)
{
    struct cgroup *group = *at;
    __u32 level = BPF_CORE_READ(group, level);
    if (!level || (level <= cgroup_level && !has_chosen_name((__u64)group, level)))
        return 1;
    *at = BPF_CORE_READ(group, self.parent, cgroup);
    return 0;
}

static __always_inline bool is_in_cgroup(struct task_struct *task)
{
    struct cgroup *group = BPF_CORE_READ(task, cgroups, dfl_cgrp);
    if (BPF_CORE_READ(group, level) < cgroup_level)
        return false;
    bpf_loop(MAX_CGROUP_STEPS, climb, &group, 0);
    return BPF_CORE_READ(group, level) == 0;
}
