#include "target/arch.h"

#include <asm/ptrace.h>
#include <stdlib.h>
#include <string.h>

enum {
    SMALL_FRAME_BYTES = 256,
};

/* The function may be a leaf that has pushed nothing, a trampoline that has pushed one word, or one
 * that keeps a frame pointer. A leaf with a frame is tried before the trampoline, since a stale
 * return address may lie in that frame. */
guint es_arch_return_slots(guint64 sp, guint64 fp, gboolean interrupted, guint64 *slots)
{
    guint count = 0;
    if (interrupted && sp % ES_ARCH_STACK_ALIGNMENT == ES_ARCH_RETURN_REMAINDER)
        slots[count++] = sp;
    if (interrupted && fp - sp < SMALL_FRAME_BYTES)
        slots[count++] = fp + 8;
    if (sp % ES_ARCH_STACK_ALIGNMENT == 0)
        slots[count++] = sp + 8;
    if (fp >= sp)
        slots[count++] = fp + 8;
    return count;
}

#define NAMED(name, parts) offsetof(struct pt_regs, name), " " #name " " parts " "
#define NUMBERED(name) NAMED(name, #name "d " #name "w " #name "b")

static const struct {
    guint8 offset;
    const char *names; /* of the register and of its lower parts, each between blanks */
} registers[] = {
    {NAMED(rax, "eax ax al")},
    {NAMED(rbx, "ebx bx bl")},
    {NAMED(rcx, "ecx cx cl")},
    {NAMED(rdx, "edx dx dl")},
    {NAMED(rsi, "esi si sil")},
    {NAMED(rdi, "edi di dil")},
    {NAMED(rbp, "ebp bp bpl")},
    {NAMED(rsp, "esp sp spl")},
    {NUMBERED(r8)},
    {NUMBERED(r9)},
    {NUMBERED(r10)},
    {NUMBERED(r11)},
    {NUMBERED(r12)},
    {NUMBERED(r13)},
    {NUMBERED(r14)},
    {NUMBERED(r15)},
};

static gboolean find_register(const char *name, gsize length, union es_probe_argument *argument)
{
    g_autofree char *word = g_strdup_printf(" %.*s ", (int)length, name);
    for (gsize i = 0; i < G_N_ELEMENTS(registers); i++) {
        argument->register_offset = registers[i].offset;
        if (!memchr(name, ' ', length) && strstr(registers[i].names, word))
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
