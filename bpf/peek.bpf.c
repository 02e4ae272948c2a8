/* Copies a piece of a process's memory for the loader. src/sources/sampler/peek.h says when that is
 * needed.
 */
#include "bpf/peek.h"
#include "bpf/kernel.h"

__u64 address;
__u32 size;
__u8 bytes[ES_PEEK_BYTES];

/* It answers with one byte, which says whether the copy worked. The loader reads only that, which
 * ends the iteration at the first thread that has memory. It may sleep, to let a page come in. */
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
