/* All that the probes need to know about the processor. */
#ifndef EVALSNOOP_ARCH_H
#define EVALSNOOP_ARCH_H

#include <stdbool.h>
#include <stdint.h>

#ifndef __x86_64__
#error "evalsnoop's probes support only x86-64"
#endif

/* Forced, because a PGO build takes code that only runs under a tracer to be cold. */
#define EVALSNOOP_INLINE static inline __attribute__((always_inline))

EVALSNOOP_INLINE uint64_t evalsnoop_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

EVALSNOOP_INLINE void evalsnoop_spin(void)
{
    __builtin_ia32_pause();
}

/* These two fold a flag that changes behind the compiler's back into a test that the interpreter
 * makes anyway. A volatile read would cost two more instructions. */

/* Whether the low byte of `word | *flag` has any bit set. */
EVALSNOOP_INLINE bool evalsnoop_low_byte_or(uintptr_t word, const void *flag)
{
    bool set;
    __asm__ volatile("orb %2, %b1" : "=@ccnz"(set), "+q"(word) : "m"(*(const uint8_t *)flag));
    return set;
}

EVALSNOOP_INLINE uintptr_t evalsnoop_word_or(uintptr_t word, const void *flag)
{
    __asm__ volatile("orq %1, %0" : "+r"(word) : "m"(*(const uint64_t *)flag) : "cc");
    return word;
}

#endif
