/* Copying a thread's C stack. The loader unwinds the copy, because most binaries have no frame
 * pointers for the kernel to follow. */
#pragma once

#include "bpf/kernel.h"
#include "bpf/profile.h"

/* Where the thread's stack ends. C libraries put a thread's thread-local storage just above its
 * stack, except for the first thread's. */
static __always_inline __u64 stack_top(struct task_struct *task, __u64 sp)
{
    __u64 own_data = thread_pointer(task);
    return own_data > sp ? own_data : BPF_CORE_READ(task, mm, start_stack);
}

/* This copies page by page, because a page that was never touched cannot be read. That one is then
 * left as zeros. */
static __always_inline void copy_stack(struct task_struct *task, struct es_machine_record *machine,
                                       const __u64 pages)
{
    __u64 sp = machine->registers[ES_REGISTER_SP];
    __u64 start = (sp - ES_RED_ZONE_BYTES) & -(__u64)ES_PAGE_BYTES, top = stack_top(task, sp);
    machine->stack_address = start;
    machine->first_stack_pointer = BPF_CORE_READ(task, mm, start_stack);
    for (__u64 at = 0; at < pages * ES_PAGE_BYTES && start + at < top; at += ES_PAGE_BYTES) {
        bpf_probe_read_user(machine->stack + at, ES_PAGE_BYTES, (void *)(start + at));
        machine->stack_size = at + ES_PAGE_BYTES;
    }
}
