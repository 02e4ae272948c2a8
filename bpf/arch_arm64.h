/* arm64, for arch.h. */
#pragma once

enum {
    ES_RED_ZONE_BYTES = 0,

    ES_REGISTER_FP = 29,
    ES_REGISTER_LINK = 30,
    ES_REGISTER_SP = 31,
    ES_REGISTER_IP = 32,
    ES_REGISTERS = 33,

    ES_SYSCALL_FUTEX = 98,
    ES_SYSCALL_RESTART = 128,
    ES_SYSCALL_EXIT_GROUP = 94,

    /* A pthread_t points to the C library's record of the thread, which ends at the thread pointer.
     * Its size varies with the library, from 200 bytes to some 2,000. A whole stack lies between
     * the records of two threads. */
    ES_PTHREAD_REACH = 4096,
    ES_POINTER_LAGS = true,
};

#ifdef __bpf__

#define __TARGET_ARCH_arm64 1

struct thread_struct___arm64 {
    struct {
        unsigned long tp_value;
    } uw;
} __attribute__((preserve_access_index));

struct task_struct___arm64 {
    struct thread_struct___arm64 thread;
} __attribute__((preserve_access_index));

/* It begins with a struct user_pt_regs. The kernel's headers for programs leave out the rest. */
struct pt_regs {
    __u64 orig_x0;
    __s32 syscallno;
} __attribute__((preserve_access_index));

static __always_inline __u64 thread_pointer(struct task_struct *task)
{
    return BPF_CORE_READ((struct task_struct___arm64 *)task, thread.uw.tp_value);
}

static __always_inline void read_registers(struct task_struct *task, __u64 *into)
{
    bpf_probe_read_kernel(into, ES_REGISTERS * sizeof *into, (void *)bpf_task_pt_regs(task));
}

/* An addition whose result is unused becomes STADD, which orders nothing. One that fetches becomes
 * LDADDAL, or a loop that ends in a barrier. */
static __always_inline void add_in_order(__u64 *counter, __s64 amount)
{
    __asm__ volatile("" : : "r"(__sync_fetch_and_add(counter, amount)) : "memory");
}

static __always_inline __u64 system_call_number(const volatile struct pt_regs *user)
{
    return user->syscallno;
}

/* The result takes the place of the first argument, so the kernel keeps a copy of that. */
static __always_inline struct system_call system_call_of(const volatile struct pt_regs *user)
{
    const volatile __u64 *x = ((const volatile struct user_pt_regs *)user)->regs;
    return (struct system_call){user->syscallno, {user->orig_x0, x[1], x[2], x[3]}};
}

#endif
