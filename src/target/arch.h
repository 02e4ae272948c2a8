/* All that src/ knows about the processor. The functions are in a file for each. */
#pragma once

#include <elf.h>
#include <glib.h>

#include "bpf/probe_argument.h"
#include "bpf/profile.h"

/* ES_ARCH_TICK_SOURCE          the kernel's name for the counter that the probes read
 * ES_ARCH_PTHREAD_TID_OFFSETS  where glibc, musl 1.2 and older musl keep a thread's id, from its
 *                              pthread_t
 * ES_ARCH_PERF_SP_AND_IP       asks a perf event for those two registers, which come in that order
 * ES_ARCH_CALLEE_SAVED         the registers that a call preserves, by their DWARF numbers
 * ES_ARCH_RETURN_REGISTER      its unwind rule gives the return address
 * ES_ARCH_RETURN_SPACING       a saved return address ends at a multiple of this
 * ES_ARCH_ALWAYS_FENTRY        every supported kernel can be built to run fentry programs
 * ES_ARCH_CALL_PUSHES          a call pushes the return address, which so marks where the caller's
 *                              frame ends. Otherwise it goes to ES_ARCH_RETURN_REGISTER. */
// clang-format off
#ifdef __x86_64__
#define ES_ARCH_TICK_SOURCE "tsc"
#define ES_ARCH_PTHREAD_TID_OFFSETS {720, 48, 56}
#define ES_ARCH_PERF_SP_AND_IP (3ULL << 7)
enum {
    ES_ARCH_ELF_MACHINE = EM_X86_64,
    ES_ARCH_CALLEE_SAVED = 1 << 3 | 1 << ES_REGISTER_FP | 0xf << 12, /* rbx, rbp, r12 to r15 */
    ES_ARCH_RETURN_REGISTER = ES_REGISTER_IP,
    ES_ARCH_RETURN_SPACING = 16,
    ES_ARCH_ALWAYS_FENTRY = TRUE,
    ES_ARCH_CALL_PUSHES = TRUE,
};
#else
#define ES_ARCH_TICK_SOURCE "arch_sys_counter"
#define ES_ARCH_PTHREAD_TID_OFFSETS {208, 32, 56}
#define ES_ARCH_PERF_SP_AND_IP (3ULL << 31)
enum {
    ES_ARCH_ELF_MACHINE = EM_AARCH64,
    ES_ARCH_CALLEE_SAVED = 0x7ff << 19, /* x19 to x29 */
    ES_ARCH_RETURN_REGISTER = ES_REGISTER_LINK,
    ES_ARCH_RETURN_SPACING = 8,
    ES_ARCH_ALWAYS_FENTRY = FALSE,
    ES_ARCH_CALL_PUSHES = FALSE,
};
#endif
// clang-format on

enum {
    ES_ARCH_MAX_RETURN_SLOTS = 4,
};

/* Guesses where on the stack a function without unwind rules has its return address, best guess
 * first. Returns how many `slots` it set. `interrupted` means it was not in a call. A function
 * that keeps a frame pointer saves its caller's in the word below. */
guint es_arch_return_slots(guint64 sp, guint64 fp, gboolean interrupted, guint64 *slots);

/* A return address without the signature that pointer authentication may have added. */
guint64 es_arch_unsigned_address(guint64 address);

/* For the code that a signal handler returns to, where that has no unwind rules. If these bytes at
 * the top of the stack are a signal's frame, sets all `registers` to those that it interrupted. */
gboolean es_arch_read_signal_frame(const guint8 *stack, gsize size, guint64 *registers);

/* If this thread, which is in a ptrace stop, was waiting on a futex, makes that wait fail with
 * EINTR as it would after a signal handler. */
void es_arch_interrupt_futex_wait(guint tid);

/* Parses the assembler operand that locates an argument of a USDT probe. */
gboolean es_arch_parse_operand(const char *text, union es_probe_argument *argument);
