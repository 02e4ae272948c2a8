/* x86-64, for arch.h. */
#pragma once

enum {
    ES_RED_ZONE_BYTES = 128,

    ES_REGISTER_FP = 6,
    ES_REGISTER_SP = 7,
    ES_REGISTER_IP = 16,
    ES_REGISTERS = 17,

    ES_SYSCALL_FUTEX = 202,
    ES_SYSCALL_RESTART = 219,
    ES_SYSCALL_EXIT_GROUP = 231,

    ES_PTHREAD_REACH = 0, /* a pthread_t is the thread pointer */
    ES_POINTER_LAGS = false,
};

#ifdef __bpf__

#define __TARGET_ARCH_x86 1

struct thread_struct___x86 {
    unsigned long fsbase;
} __attribute__((preserve_access_index));

struct task_struct___x86 {
    struct thread_struct___x86 thread;
} __attribute__((preserve_access_index));

static __always_inline __u64 thread_pointer(struct task_struct *task)
{
    return BPF_CORE_READ((struct task_struct___x86 *)task, thread.fsbase);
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

static __always_inline void add_in_order(__u64 *counter, __s64 amount)
{
    __sync_fetch_and_add(counter, amount);
}

static __always_inline __u64 system_call_number(const volatile struct pt_regs *user)
{
    return user->orig_rax;
}

static __always_inline struct system_call system_call_of(const volatile struct pt_regs *user)
{
    return (struct system_call){user->orig_rax, {user->rdi, user->rsi, user->rdx, user->r10}};
}

#endif
