/* Whether a task's process is followed, and under which id. follow.bpf.c keeps these maps up to
 * date, and the loader makes every other program share them. */
#pragma once

#include "bpf/follow.h"
#include "bpf/maps.bpf.h"

#define MAX_PID_LEVELS 33

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, ES_MAX_FOLLOWED);
    __type(key, __u32);   /* PID */
    __type(value, __u64); /* process id */
} followed SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct es_scope);
} scope SEC(".maps");

/* A process id -> its es_membership, once that is decided. Only the loader writes this, and only
 * if the scope selects. */
GROWING_MAP(__u64, __u32, 2 * ES_MAX_FOLLOWED) memberships SEC(".maps");

static __always_inline struct es_scope *get_scope(void)
{
    __u32 zero = 0;
    return bpf_map_lookup_elem(&scope, &zero);
}

/* The thread's id in the tracer's PID namespace, or 0 if it has none there. The kernel's own helper
 * for this fails for tasks in namespaces nested within that one. */
static __always_inline __u32 visible_tid(struct task_struct *task)
{
    struct es_scope *ours = get_scope();
    if (!ours)
        return 0;
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    unsigned int deepest = BPF_CORE_READ(pid, level);
    char *numbers = (char *)pid + bpf_core_field_offset(struct pid, numbers);
    for (unsigned int level = 0; level < MAX_PID_LEVELS && level <= deepest; level++) {
        struct upid *number = (void *)(numbers + (__u64)level * bpf_core_type_size(struct upid));
        if (BPF_CORE_READ(number, ns, ns.inum) == ours->pid_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

static __always_inline __u32 visible_pid(struct task_struct *task)
{
    return visible_tid(BPF_CORE_READ(task, group_leader));
}

static __always_inline enum es_membership membership_of(__u64 process)
{
    struct es_scope *ours = get_scope();
    if (!ours || !ours->selects)
        return ES_MEMBER;
    const __u32 *decided = bpf_map_lookup_elem(&memberships, &process);
    return decided ? *decided : ES_UNDECIDED;
}

/* The id of the task's process, or 0 if it is not followed. */
static __always_inline __u64 followed_id(struct task_struct *task)
{
    __u32 pid = visible_pid(task);
    __u64 *id = bpf_map_lookup_elem(&followed, &pid);
    return id ? *id : 0;
}

static __always_inline __u64 cpu_used(struct task_struct *task)
{
    return BPF_CORE_READ(task, se.sum_exec_runtime);
}
