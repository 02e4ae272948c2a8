/* Copies a piece of a process's memory for the loader. Yama can refuse /proc/PID/mem even to root,
 * and reading through BPF does not need the right to ptrace. */
#include "bpf/peek.h"
#include "bpf/kernel.h"

__u64 address;
__u32 size;
__u8 bytes[ES_PEEK_BYTES];

/* This answers with one byte, which says whether the copy worked. The loader reads only that byte,
 * which ends the iteration at the first thread that has memory. The program may sleep, to let a
 * page come in. */
SEC("iter.s/task")
int peek(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    __u64 wanted = size;
    if (!task || !task->mm || wanted > sizeof bytes)
        return 0;
    bool copied = bpf_copy_from_user_task(bytes, wanted, (void *)address, task, 0) == 0;
    bpf_seq_write(context->meta->seq, &copied, sizeof copied);
    return 0;
}
