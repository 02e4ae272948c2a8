/* Keeps the map of followed processes, which are those that this tracer is to trace.
 *
 * The map is updated in the kernel at each fork, exec and exit, so a probe that fires in a new
 * child finds it there already. The loader is told afterwards, through a ring buffer. The same
 * buffer wakes it when a CPU comes online. */
#include "bpf/cgroup_path.bpf.h"
#include "bpf/followed.bpf.h"
#include "bpf/loss.bpf.h"
#include "evalsnoop/abi.h"

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 512 * 1024);
} events SEC(".maps");

/* The PIDs of processes that are in the middle of an exec. /proc already shows their next program,
 * which has no id yet. The value is was_probed() for the program before, since an exec wipes the
 * sign that it reads. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, ES_MAX_EXECS);
    __type(key, __u32);
    __type(value, __u8);
} execing SEC(".maps");

static __always_inline void announce(struct es_process_event event)
{
    if (bpf_ringbuf_output(&events, &event, sizeof event, 0))
        lose(ES_LOSS_PROCESS_EVENTS, 1);
}

/* Whether the task's program has started a probed interpreter. See EVALSNOOP_MARK_SIGNAL. */
static __always_inline bool was_probed(struct task_struct *task)
{
    return BPF_CORE_READ(task, sighand, action[EVALSNOOP_MARK_SIGNAL - 1].sa.sa_mask.sig[0]) ==
           EVALSNOOP_MARK_MASK;
}

/* Gives the task's process a new id. Returns it, or 0 if the map is full. */
static __always_inline __u64 follow(struct task_struct *task)
{
    struct es_scope *ours = get_scope();
    __u32 pid = visible_pid(task);
    if (!ours || !pid)
        return 0;
    __u64 id = ES_PROCESS_ID(__sync_fetch_and_add(&ours->next_serial, 1), pid);
    if (bpf_map_update_elem(&followed, &pid, &id, BPF_ANY) == 0)
        return id;
    lose(ES_LOSS_PROCESS_EVENTS, 1);
    return 0;
}

/* Whether the task is to be followed because all processes are, or all of its cgroup, whoever its
 * parent is. */
static __always_inline bool is_in_scope(const struct es_scope *ours, struct task_struct *task)
{
    if (!ours->everything && !(ours->cgroup && is_in_cgroup(task)))
        return false;
    return BPF_CORE_READ(task, mm) && visible_pid(task) != ours->tracer_pid;
}

SEC("raw_tp/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
    struct es_scope *ours = get_scope();
    if (!ours || !ours->children || BPF_CORE_READ(child, pid) != BPF_CORE_READ(child, tgid))
        return 0;
    __u64 parent_id = followed_id(parent);
    /* A child can be born straight into another cgroup. */
    bool wanted = (parent_id && !ours->cgroup) || is_in_scope(ours, child);
    __u64 id = wanted ? follow(child) : 0;
    if (id)
        announce((struct es_process_event){.parent_id = parent_id, .id = id});
    return 0;
}

/* An exec renames the task after it has dropped the old program, and before it maps the new one. */
SEC("raw_tp/task_rename")
int BPF_PROG(on_rename, struct task_struct *task)
{
    __u32 pid = BPF_CORE_READ_BITFIELD_PROBED(task, in_execve) ? visible_pid(task) : 0;
    if (pid)
        bpf_map_update_elem(&execing, &pid, &(__u8){was_probed(task)}, BPF_ANY);
    return 0;
}

SEC("raw_tp/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task)
{
    struct es_scope *ours = get_scope();
    if (!ours)
        return 0;
    __u64 old_id = followed_id(task);
    __u64 id = (old_id && !ours->cgroup) || is_in_scope(ours, task) ? follow(task) : 0;
    __u32 pid = visible_pid(task);
    const __u8 *probed = bpf_map_lookup_elem(&execing, &pid);
    struct es_process_event event = {
        .old_id = old_id, .id = id, .cpu_ns = cpu_used(task), .was_probed = probed && *probed};
    if (old_id && !id)
        bpf_map_delete_elem(&followed, &pid);
    bpf_map_delete_elem(&execing, &pid);
    if (old_id || id)
        announce(event);
    return 0;
}

/* A program that is moved out stays followed until it ends or execs: a probed interpreter holds
 * counts that would otherwise be lost. */
SEC("raw_tp/cgroup_attach_task")
int BPF_PROG(on_move, struct cgroup *to, const char *path, struct task_struct *task)
{
    struct es_scope *ours = get_scope();
    if (!ours || !ours->cgroup || followed_id(task) || !is_in_scope(ours, task))
        return 0;
    __u64 id = follow(task);
    if (id)
        announce((struct es_process_event){.id = id});
    return 0;
}

/* The loader runs this once, on the chosen cgroup and then on each of its ancestors. */
SEC("iter/cgroup")
int learn_cgroup(struct bpf_iter__cgroup *context)
{
    struct cgroup *group = context->cgroup;
    if (group)
        learn_name(group);
    return 0;
}

SEC("raw_tp/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
    if (BPF_CORE_READ(task, signal, live.counter) != 0)
        return 0;
    __u64 old_id = followed_id(task);
    __u32 pid = visible_pid(task);
    bpf_map_delete_elem(&execing, &pid);
    /* Two threads can both find that none is left. Only one of them deletes the entry. */
    if (old_id && bpf_map_delete_elem(&followed, &pid) == 0)
        announce((struct es_process_event){.old_id = old_id,
                                           .cpu_ns = cpu_used(task),
                                           .was_probed = was_probed(task),
                                           .exit_code = BPF_CORE_READ(task, exit_code)});
    return 0;
}

__u32 cpu_starts;

/* This is the last step of bringing a CPU up, by which time it takes perf events. Unlike a uevent,
 * it also comes when the machine wakes from a suspend. The empty event only wakes the loader. */
SEC("raw_tp/cpuhp_enter")
int BPF_PROG(on_cpu_step, unsigned int cpu, int target, int step)
{
    if (step == bpf_core_enum_value(enum cpuhp_state, CPUHP_AP_ACTIVE) && target > step) {
        __sync_fetch_and_add(&cpu_starts, 1);
        announce((struct es_process_event){0});
    }
    return 0;
}
