#include "target/arch.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

enum {
    STACK_ALIGNMENT = 16, /* before a call pushes the return address */
    SMALL_FRAME_BYTES = 256,
    /* What the kernel leaves as the result of a system call that it means to restart. */
    ERESTARTSYS = 512,
    ERESTART_RESTARTBLOCK = 516,
};

/* The function may be a leaf that has pushed nothing, a trampoline that has pushed one word, or one
 * that keeps a frame pointer. A leaf with a frame is tried before the trampoline, since a stale
 * return address may lie in that frame. */
guint es_arch_return_slots(guint64 sp, guint64 fp, gboolean interrupted, guint64 *slots)
{
    guint count = 0;
    if (interrupted && sp % STACK_ALIGNMENT == 8)
        slots[count++] = sp;
    if (interrupted && fp - sp < SMALL_FRAME_BYTES)
        slots[count++] = fp + 8;
    if (sp % STACK_ALIGNMENT == 0)
        slots[count++] = sp + 8;
    if (fp >= sp)
        slots[count++] = fp + 8;
    return count;
}

guint64 es_arch_unsigned_address(guint64 address)
{
    return address;
}

/* Here the C library provides that code, and gives it rules. */
// NOLINTNEXTLINE(readability-non-const-parameter): other processors write to it
gboolean es_arch_read_signal_frame(const guint8 *stack, gsize size, guint64 *registers)
{
    return FALSE;
}

void es_arch_interrupt_futex_wait(guint tid)
{
    struct user_regs_struct saved;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &saved) != 0)
        return;
    /* A timed wait that was stopped before goes on under another number, with the same arguments.
     */
    gboolean is_resumed = saved.orig_rax == SYS_restart_syscall &&
                          ((int)saved.rsi & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET &&
                          (guint32)saved.r9 == FUTEX_BITSET_MATCH_ANY;
    long result = (long)saved.rax;
    if ((saved.orig_rax == SYS_futex || is_resumed) &&
        (result == -ERESTARTSYS || result == -ERESTART_RESTARTBLOCK))
        ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax), (long)-EINTR);
}

/* The words of struct pt_regs in order, each with the names of a register and its lower parts. */
static const char *const registers[] = {
    " r15 r15d r15w r15b ", " r14 r14d r14w r14b ", " r13 r13d r13w r13b ",
    " r12 r12d r12w r12b ", " rbp ebp bp bpl ",     " rbx ebx bx bl ",
    " r11 r11d r11w r11b ", " r10 r10d r10w r10b ", " r9 r9d r9w r9b ",
    " r8 r8d r8w r8b ",     " rax eax ax al ",      " rcx ecx cx cl ",
    " rdx edx dx dl ",      " rsi esi si sil ",     " rdi edi di dil ",
    "" /* orig_rax */,      "" /* rip */,           "" /* cs */,
    "" /* eflags */,        " rsp esp sp spl ",
};

static gboolean find_register(const char *name, gsize length, union es_probe_argument *argument)
{
    g_autofree char *word = g_strdup_printf(" %.*s ", (int)length, name);
    for (gsize i = 0; i < G_N_ELEMENTS(registers); i++) {
        argument->register_offset = i * sizeof(long);
        if (!memchr(name, ' ', length) && strstr(registers[i], word))
            return TRUE;
    }
    return FALSE;
}

/* "$5", "%ebx", "(%rax)" or "-8(%rbp)" */
gboolean es_arch_parse_operand(const char *text, union es_probe_argument *argument)
{
    if (*text == '%') {
        argument->kind = ES_ARGUMENT_REGISTER;
        return find_register(text + 1, strlen(text + 1), argument);
    }
    char *rest;
    long number = strtol(text + (*text == '$'), &rest, 10);
    argument->number = (gint32)number;
    argument->kind = *text == '$' ? ES_ARGUMENT_CONSTANT : ES_ARGUMENT_MEMORY;
    if (argument->number != number)
        return FALSE;
    if (argument->kind == ES_ARGUMENT_CONSTANT)
        return rest > text + 1 && !*rest;
    return g_str_has_prefix(rest, "(%") && g_str_has_suffix(rest, ")") &&
           find_register(rest + strlen("(%"), strlen(rest) - strlen("(%)"), argument);
}
