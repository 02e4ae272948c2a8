/* All that the probes need to know about the processor, which is x86-64 or arm64. */
#ifndef EVALSNOOP_ARCH_H
#define EVALSNOOP_ARCH_H

#include <stdbool.h>
#include <stdint.h>

/* Inlining is forced, because a PGO build takes code that only runs under a tracer to be cold. */
#define EVALSNOOP_INLINE static inline __attribute__((always_inline))

/* The smallest size of a page. An arm64 kernel may use 16 or 64 KiB instead, so whatever is given
 * to mprotect() or mmap() must go by getpagesize(). */
#define EVALSNOOP_PAGE_BYTES 4096

/* The CPU's tick counter, which is much cheaper to read than a clock. */
EVALSNOOP_INLINE uint64_t evalsnoop_ticks(void);

/* Tells the CPU that this is a turn of a busy wait. */
EVALSNOOP_INLINE void evalsnoop_spin(void);

/* The base of the calling thread's thread-local storage. */
EVALSNOOP_INLINE uintptr_t evalsnoop_thread_pointer(void);

/* The next three add a flag, which another thread or process may set at any time, to a test that
 * the interpreter makes anyway. They order nothing: a thread that finds the flag set reads it again
 * as it does its housekeeping. */

/* Whether `word` or the 64 bits at `flag` have any bit set. */
EVALSNOOP_INLINE bool evalsnoop_any_or(uintptr_t word, const void *flag);

/* Whether the 32 bits at `flags` have any bit of `mask` set. */
EVALSNOOP_INLINE bool evalsnoop_any_of(int32_t mask, const void *flags);

/* The bitwise or of `word` and the 64 bits at `flag`. */
EVALSNOOP_INLINE uintptr_t evalsnoop_word_or(uintptr_t word, const void *flag);

typedef uint64_t __attribute__((may_alias)) evalsnoop_word;
typedef uint32_t __attribute__((may_alias)) evalsnoop_half_word;

#if defined(__x86_64__)

/* The register of a function's first argument, where BPF looks for the address of a message. */
#define EVALSNOOP_FIRST_ARGUMENT "rdi"

/* The width of an address that mmap() returns, unless it is asked for a higher one. */
#define EVALSNOOP_ADDRESS_BITS 47

/* Whether BPF can learn a new program's thread pointer only once that has left the CPU. */
#define EVALSNOOP_THREAD_POINTER_LAGS false

EVALSNOOP_INLINE uint64_t evalsnoop_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

EVALSNOOP_INLINE void evalsnoop_spin(void)
{
    __builtin_ia32_pause();
}

EVALSNOOP_INLINE uintptr_t evalsnoop_thread_pointer(void)
{
    uintptr_t pointer;
    __asm__("movq %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

/* These are in assembly because a volatile read would cost two more instructions. */

EVALSNOOP_INLINE bool evalsnoop_any_or(uintptr_t word, const void *flag)
{
    bool set;
    __asm__ volatile("orq %2, %1" : "=@ccnz"(set), "+r"(word) : "m"(*(const evalsnoop_word *)flag));
    return set;
}

EVALSNOOP_INLINE bool evalsnoop_any_of(int32_t mask, const void *flags)
{
    bool set;
    __asm__ volatile("testl %1, %2"
                     : "=@ccnz"(set)
                     : "ir"(mask), "m"(*(const evalsnoop_word *)flags));
    return set;
}

EVALSNOOP_INLINE uintptr_t evalsnoop_word_or(uintptr_t word, const void *flag)
{
    __asm__ volatile("orq %1, %0" : "+r"(word) : "m"(*(const evalsnoop_word *)flag) : "cc");
    return word;
}

#elif defined(__aarch64__)

#define EVALSNOOP_FIRST_ARGUMENT "x0"
#define EVALSNOOP_ADDRESS_BITS 48
#define EVALSNOOP_THREAD_POINTER_LAGS true

/* It ticks at anything from some 20 MHz to 1 GHz. As on x86-64, no barrier keeps the CPU from
 * reading it a few instructions early: that would cost more than the error that it prevents. */
EVALSNOOP_INLINE uint64_t evalsnoop_ticks(void)
{
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

/* `yield` does nothing on most cores, while this holds one up for about as long as x86's pause. */
EVALSNOOP_INLINE void evalsnoop_spin(void)
{
    __asm__ volatile("isb");
}

EVALSNOOP_INLINE uintptr_t evalsnoop_thread_pointer(void)
{
    return (uintptr_t)__builtin_thread_pointer();
}

EVALSNOOP_INLINE bool evalsnoop_any_or(uintptr_t word, const void *flag)
{
    return evalsnoop_word_or(word, flag) != 0;
}

EVALSNOOP_INLINE bool evalsnoop_any_of(int32_t mask, const void *flags)
{
    return (uint32_t)mask & *(const volatile evalsnoop_half_word *)flags;
}

EVALSNOOP_INLINE uintptr_t evalsnoop_word_or(uintptr_t word, const void *flag)
{
    return word | *(const volatile evalsnoop_word *)flag;
}

#else
#error "evalsnoop's probes support only x86-64 and arm64"
#endif

#endif
