/* All that src/ knows about the processor, which is x86-64. Another architecture goes here too. */
#pragma once

#include <elf.h>
#include <glib.h>

#include "bpf/probe_argument.h"
#include "bpf/profile.h"

#define ES_ARCH_TICK_SOURCE "tsc" /* the kernel's name for the counter that the probes read */

/* Where glibc, musl 1.2 and older musl keep a thread's id, from its pthread_t. */
#define ES_ARCH_PTHREAD_TID_OFFSETS \
    {                               \
        720, 48, 56                 \
    }

enum {
    ES_ARCH_ELF_MACHINE = EM_X86_64,
    /* Registers go by their DWARF numbers. A call preserves rbx, rbp and r12 to r15. */
    ES_ARCH_CALLEE_SAVED = 1 << 3 | 1 << ES_REGISTER_FP | 0xf << 12,
    ES_ARCH_RETURN_REGISTER = ES_REGISTER_IP, /* its unwind rule gives the return address */
    /* A call aligns the stack and then pushes the return address, so that lies at this remainder.
     * A function that keeps a frame pointer saves its caller's in the word below. */
    ES_ARCH_STACK_ALIGNMENT = 16,
    ES_ARCH_RETURN_REMAINDER = 8,
    ES_ARCH_MAX_RETURN_SLOTS = 4,
};

/* Guesses where on the stack a function without unwind rules has its return address, best guess
 * first. Returns how many `slots` it set. `interrupted` means it was not in a call. */
guint es_arch_return_slots(guint64 sp, guint64 fp, gboolean interrupted, guint64 *slots);

/* If this thread, which is in a ptrace stop, was waiting on a futex, makes that wait fail with
 * EINTR as it would after a signal handler. */
void es_arch_interrupt_futex_wait(guint tid);

/* Parses the assembler operand that locates an argument of a USDT probe. */
gboolean es_arch_parse_operand(const char *text, union es_probe_argument *argument);
