/* Times garbage collections in a CPython that has no evalsnoop probes, by its own gc__start and
 * gc__done, and walks the stack after each. Collections are rare enough for each to be sent to the
 * loader by itself. */
#include "bpf/stock_gc.h"
#include "bpf/inode.bpf.h"
#include "bpf/loss.bpf.h"
#include "bpf/probe_argument.h"
#include "bpf/profile_machine.bpf.h"
#include "bpf/stacks.bpf.h"

struct collection {
    __u64 began_ns; /* 0 unless one is going on */
    __u64 generation;
};

/* Where a pause is put together with its frames. `users` is a lock, which also guards the same
 * CPU's scratch area. */
struct pause_buffer {
    __u64 users;
    struct es_walked_pause walked;
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct collection);
} collections SEC(".maps");

MAP(ARRAY, __u32, struct pause_buffer, 1) pause_buffers SEC(".maps"); /* one for each CPU */

SEC("uprobe")
int on_start(struct pt_regs *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u64 process = followed_id(task);
    if (!process || membership_of(process) == ES_STRANGER)
        return 0;
    struct collection *collection =
        bpf_task_storage_get(&collections, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (collection)
        *collection = (struct collection){bpf_ktime_get_ns(), first_argument(context)};
    else
        lose(ES_LOSS_BUFFER_FULL, 1);
    return 0;
}

/* Unlike the sampler, a uprobe program can be preempted, so it must claim the CPU's scratch area.
 * If that is taken, the pause is sent without its stack. */
static __always_inline bool send_pause(struct task_struct *task, struct es_pause_record *pause)
{
    __u32 cpu = bpf_get_smp_processor_id();
    const struct es_target *target = bpf_map_lookup_elem(&targets, &pause->record.process);
    struct scratch *scratch = bpf_map_lookup_elem(&scratches, &cpu);
    struct pause_buffer *buffer = bpf_map_lookup_elem(&pause_buffers, &cpu);
    pause->stack.outcome = target ? ES_FRAMES_UNWALKED : ES_FRAMES_EARLY;
    if (!target || !target->runtime || !scratch || !buffer ||
        __sync_lock_test_and_set(&buffer->users, 1))
        return send(pause, sizeof *pause, false);
    struct es_walked_pause *walked = &buffer->walked;
    walked->pause = *pause;
    __u64 size = walk_for_event(task, target, scratch, &walked->pause.record, &walked->pause.stack,
                                walked->frames);
    bool sent = send(walked, sizeof *pause + size, false);
    __sync_lock_test_and_set(&buffer->users, 0);
    return sent;
}

SEC("uprobe")
int on_done(struct pt_regs *context)
{
    __u64 now = bpf_ktime_get_ns();
    struct task_struct *task = bpf_get_current_task_btf();
    struct collection *collection = bpf_task_storage_get(&collections, task, NULL, 0);
    if (!collection || !collection->began_ns)
        return 0;
    struct es_pause_record pause = {
        .record = {.kind = ES_RECORD_PAUSE, .process = followed_id(task)},
        .pause_ns = now - collection->began_ns,
        .collected = first_argument(context),
        .generation = collection->generation,
    };
    collection->began_ns = 0;
    if (pause.record.process && !send_pause(task, &pause))
        lose(ES_LOSS_BUFFER_FULL, 1);
    return 0;
}
