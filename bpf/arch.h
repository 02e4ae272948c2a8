/* All that the BPF programs need to know about the processor. The loader includes this too. The
 * file for each processor defines the functions that are declared here, and these:
 *
 *     ES_RED_ZONE_BYTES   how much a function may use below the stack pointer
 *     ES_REGISTER...      numbered as in DWARF, so that the loader can unwind with them as they are
 *     ES_SYSCALL_...      RESTART goes on with a timed sleep that was interrupted
 *     ES_PTHREAD_REACH    how far below the thread pointer a pthread_t may point
 *     ES_POINTER_LAGS     the kernel learns a new thread pointer only when the thread leaves the
 * CPU
 *     __TARGET_ARCH_...   tells libbpf which registers hold a function's arguments
 *
 * CO-RE ignores what follows three underscores, so the structs there match the kernel's own. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

enum {
    /* The smallest page of any kernel. Such a block of memory is readable as a whole or not at all,
     * whatever the size of this kernel's pages is. */
    ES_PAGE_BYTES = 4096,
};

#ifdef __bpf__
#include <linux/bpf.h>
#include <linux/ptrace.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

/* The base of the task's thread-local storage. */
static __always_inline __u64 thread_pointer(struct task_struct *task);

/* The registers that the task had when it last left user space, by their DWARF numbers. */
static __always_inline void read_registers(struct task_struct *task, __u64 *into);

/* Adds to a counter that tells the loader what it may read. No access to memory moves across it. */
static __always_inline void add_in_order(__u64 *counter, __s64 amount);

struct system_call {
    __u64 number;
    __u64 arguments[4];
};

/* These take the registers of a task that is in a system call. */
static __always_inline __u64 system_call_number(const volatile struct pt_regs *user);
static __always_inline struct system_call system_call_of(const volatile struct pt_regs *user);
#endif

#if defined(__x86_64__) || defined(ES_BPF_FOR_x86_64)
#include "bpf/arch_x86_64.h"
#elif defined(__aarch64__) || defined(ES_BPF_FOR_arm64)
#include "bpf/arch_arm64.h"
#else
#error "evalsnoop supports only x86-64 and arm64"
#endif

/* Whether `pthread`, which is how an interpreter names a thread, is the thread with this pointer.
 * A pthread_t can stand in for the pointer. */
static inline __attribute__((always_inline, unused)) bool es_is_thread(__u64 pthread, __u64 pointer)
{
    return pointer - pthread <= ES_PTHREAD_REACH;
}
