#include "target/arch.h"

#include <asm/sigcontext.h>
#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

/* A function that calls others keeps a frame record: its caller's frame pointer, and then its own
 * return address. */
guint es_arch_return_slots(guint64 sp, guint64 fp, gboolean interrupted, guint64 *slots)
{
    slots[0] = fp + 8;
    return fp >= sp;
}

/* The signature fills the bits that addresses do not use, whose number the kernel's configuration
 * decides. Every process has its first stack at the top of its addresses, so ours shows that. */
guint64 es_arch_unsigned_address(guint64 address)
{
    static _Atomic guint64 mask;
    if (!mask)
        mask = G_MAXUINT64 >> __builtin_clzl(getauxval(AT_RANDOM));
    return address & mask;
}

/* The handler was called with this at the top of the stack. */
typedef struct {
    siginfo_t information;
    guint8 flags_link_stack_and_mask[168];
    struct sigcontext context;
} SignalFrame;

gboolean es_arch_read_signal_frame(const guint8 *stack, gsize size, guint64 *registers)
{
    const gsize first_record = offsetof(SignalFrame, context.__reserved);
    const struct _aarch64_ctx vectors = {FPSIMD_MAGIC, sizeof(struct fpsimd_context)};
    if (size < first_record + sizeof vectors ||
        memcmp(stack + first_record, &vectors, sizeof vectors) != 0)
        return FALSE;
    memcpy(registers, stack + offsetof(SignalFrame, context.regs), ES_REGISTERS * sizeof(guint64));
    return TRUE;
}

/* By the time of the stop, the kernel has set the thread back to make its system call again. So it
 * is moved past that instruction. If it had yet to make the call, the effect is the same. */
void es_arch_interrupt_futex_wait(guint tid)
{
    const guint32 system_call = 0xd4000001; /* svc 0 */
    struct user_regs_struct saved;
    struct iovec all = {&saved, sizeof saved};
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &all) != 0 ||
        (guint32)ptrace(PTRACE_PEEKTEXT, tid, saved.pc, NULL) != system_call)
        return;
    guint64 number = saved.regs[8];
    int operation = (int)saved.regs[1] & FUTEX_CMD_MASK;
    /* A timed wait that was stopped before goes on under another number, with the same arguments.
     */
    gboolean is_resumed = number == SYS_restart_syscall && operation == FUTEX_WAIT_BITSET &&
                          (guint32)saved.regs[5] == FUTEX_BITSET_MATCH_ANY;
    if (!is_resumed &&
        (number != SYS_futex || (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET)))
        return;
    saved.regs[0] = (guint64)-EINTR;
    saved.pc += sizeof system_call;
    ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &all);
}

/* Takes "x0" to "x30", their lower halves "w0" to "w30", or "sp". Returns what follows, or NULL. */
static const char *take_register(const char *text, union es_probe_argument *argument)
{
    if (g_str_has_prefix(text, "sp")) {
        argument->register_offset = ES_REGISTER_SP * sizeof(long);
        return text + strlen("sp");
    }
    if ((*text != 'x' && *text != 'w') || !g_ascii_isdigit(text[1]))
        return NULL;
    char *rest;
    gulong number = strtoul(text + 1, &rest, 10);
    argument->register_offset = number * sizeof(long);
    return number <= ES_REGISTER_LINK ? rest : NULL;
}

static const char *take_number(const char *text, union es_probe_argument *argument)
{
    char *rest;
    text += strspn(text, " #");
    long number = strtol(text, &rest, 10);
    argument->number = (gint32)number;
    return rest > text && argument->number == number ? rest : NULL;
}

/* "5", "x19", "[x0]" or "[sp, 60]" */
gboolean es_arch_parse_operand(const char *text, union es_probe_argument *argument)
{
    if (*text == '[') {
        argument->kind = ES_ARGUMENT_MEMORY;
        text = take_register(text + 1, argument);
        if (text && *text == ',')
            text = take_number(text + 1, argument);
        return g_strcmp0(text, "]") == 0;
    }
    gboolean is_register = g_ascii_isalpha(*text);
    argument->kind = is_register ? ES_ARGUMENT_REGISTER : ES_ARGUMENT_CONSTANT;
    text = is_register ? take_register(text, argument) : take_number(text, argument);
    return text && !*text;
}
