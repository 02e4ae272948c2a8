/* The few kernel fields that the programs read, in place of a whole vmlinux.h. CO-RE finds their
 * offsets at load time. Those that depend on the processor are in arch.h. */
#pragma once

#include "bpf/arch.h"

#include <bpf/bpf_tracing.h>
#include <stdbool.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

typedef struct {
    int counter;
} atomic_t;

struct signal_struct {
    atomic_t live;
};

struct sigaction {
    struct {
        unsigned long sig[1];
    } sa_mask;
};

struct k_sigaction {
    struct sigaction sa;
};

struct sighand_struct {
    struct k_sigaction action[64];
};

struct percpu_counter {
    __s64 count;
};

struct mm_struct {
    unsigned long start_stack;
    unsigned long hiwater_rss;
    struct percpu_counter rss_stat[4];
};

/* Before Linux 6.2 */
struct mm_rss_stat {
    struct {
        long counter;
    } count[4];
};

struct mm_struct___old {
    struct mm_rss_stat rss_stat;
};

struct kernfs_node {
    const char *name;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
    int level; /* 0 for the root */
};

struct css_set {
    struct cgroup *dfl_cgrp;
};

struct sched_entity {
    __u64 sum_exec_runtime;
};

struct sched_info {
    unsigned long long run_delay;
};

struct task_struct {
    int exit_code;
    unsigned int __state;
    unsigned int flags;
    unsigned int in_execve : 1;
    struct sched_entity se;
    struct sched_info sched_info; /* not in every kernel */
    unsigned long nvcsw;
    char comm[16];
    struct mm_struct *mm;
    struct css_set *cgroups;
    int pid;
    int tgid;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct signal_struct *signal;
    struct sighand_struct *sighand;
};

struct super_block {
    __u32 s_dev;
};

struct inode {
    struct super_block *i_sb;
    unsigned long i_ino;
    __u32 i_generation;
};

struct file {
    struct inode *f_inode;
};

struct vm_area_struct {
    unsigned long vm_start, vm_end;
    struct file *vm_file;
};

struct bpf_iter__task_vma {
    struct vm_area_struct *vma;
};

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__cgroup {
    struct cgroup *cgroup;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

#pragma clang attribute pop

enum {
    MM_FILEPAGES,
    MM_ANONPAGES,
    MM_SWAPENTS,
    MM_SHMEMPAGES,
};

enum cpuhp_state {
    CPUHP_AP_ACTIVE,
};

char LICENSE[] SEC("license") = "Dual MIT/GPL";
