/* The sampler's view of an x86-64 thread: its registers and its C stack. The stack is copied, and
 * the loader unwinds it, because most binaries have no frame pointers for the kernel to follow. */
#pragma once

#include "bpf/kernel.h"
#include "bpf/profile.h"

#define RED_ZONE 128

static __always_inline __u64 thread_pointer(struct task_struct *task)
{
    return BPF_CORE_READ(task, thread.fsbase);
}

static __always_inline void read_registers(struct task_struct *task, __u64 *into)
{
    const volatile struct pt_regs *user = (void *)bpf_task_pt_regs(task);
    into[0] = user->rax, into[1] = user->rdx, into[2] = user->rcx, into[3] = user->rbx;
    into[4] = user->rsi, into[5] = user->rdi, into[6] = user->rbp, into[7] = user->rsp;
    into[8] = user->r8, into[9] = user->r9, into[10] = user->r10, into[11] = user->r11;
    into[12] = user->r12, into[13] = user->r13, into[14] = user->r14, into[15] = user->r15;
    into[ES_REGISTER_IP] = user->rip;
}

/* C libraries put a thread's own data just above its stack, except for the first thread's. */
static __always_inline __u64 stack_top(struct task_struct *task, __u64 sp)
{
    __u64 own_data = thread_pointer(task);
    return own_data > sp ? own_data : BPF_CORE_READ(task, mm, start_stack);
}

/* Page by page, because one that was never touched cannot be read. It is then left as zeros. */
static __always_inline void copy_stack(struct task_struct *task, struct es_machine_record *machine,
                                       const __u64 pages)
{
    __u64 sp = machine->registers[ES_REGISTER_SP];
    __u64 start = (sp - RED_ZONE) & -(__u64)ES_PAGE_BYTES, top = stack_top(task, sp);
    machine->stack_address = start;
    machine->first_stack_pointer = BPF_CORE_READ(task, mm, start_stack);
    for (__u64 at = 0; at < pages * ES_PAGE_BYTES && start + at < top; at += ES_PAGE_BYTES) {
        bpf_probe_read_user(machine->stack + at, ES_PAGE_BYTES, (void *)(start + at));
        machine->stack_size = at + ES_PAGE_BYTES;
    }
}
