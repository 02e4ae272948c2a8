/* All that the probes need to know about the processor, which is x86-64. */
#ifndef EVALSNOOP_ARCH_H
#define EVALSNOOP_ARCH_H

#include <stdbool.h>
#include <stdint.h>

#ifndef __x86_64__
#error "evalsnoop's probes support only x86-64"
#endif

/* Inlining is forced, because a PGO build takes code that only runs under a tracer to be cold. */
#define EVALSNOOP_INLINE static inline __attribute__((always_inline))

/* The register of a function's first argument, where BPF looks for the address of a message. */
#define EVALSNOOP_FIRST_ARGUMENT "rdi"

#define EVALSNOOP_PAGE_BYTES 4096

/* The width of an address that mmap() returns, unless it is asked for a higher one. */
#define EVALSNOOP_ADDRESS_BITS 47

/* The CPU's tick counter, which is much cheaper to read than a clock. */
EVALSNOOP_INLINE uint64_t evalsnoop_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

/* Tells the CPU that this is a turn of a busy wait. */
EVALSNOOP_INLINE void evalsnoop_spin(void)
{
    __builtin_ia32_pause();
}

/* The base of the calling thread's thread-local storage. */
EVALSNOOP_INLINE uintptr_t evalsnoop_thread_pointer(void)
{
    uintptr_t pointer;
    __asm__("movq %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

typedef uint64_t __attribute__((may_alias)) evalsnoop_word;

/* The next three add a flag, which another thread or process may set at any time, to a test that
 * the interpreter makes anyway. They are in assembly because a volatile read would cost two more
 * instructions. */

/* Whether `word` or the 64 bits at `flag` have any bit set. */
EVALSNOOP_INLINE bool evalsnoop_any_or(uintptr_t word, const void *flag)
{
    bool set;
    __asm__ volatile("orq %2, %1" : "=@ccnz"(set), "+r"(word) : "m"(*(const evalsnoop_word *)flag));
    return set;
}

/* Whether the 32 bits at `flags` have any bit of `mask` set. */
EVALSNOOP_INLINE bool evalsnoop_any_of(int32_t mask, const void *flags)
{
    bool set;
    __asm__ volatile("testl %1, %2"
                     : "=@ccnz"(set)
                     : "ir"(mask), "m"(*(const evalsnoop_word *)flags));
    return set;
}

/* The bitwise or of `word` and the 64 bits at `flag`. */
EVALSNOOP_INLINE uintptr_t evalsnoop_word_or(uintptr_t word, const void *flag)
{
    __asm__ volatile("orq %1, %0" : "+r"(word) : "m"(*(const evalsnoop_word *)flag) : "cc");
    return word;
}

#endif
