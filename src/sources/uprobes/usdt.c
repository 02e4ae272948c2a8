#include "sources/uprobes/usdt.h"

#include <asm/ptrace.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "bpf/probe_argument.h"
#include "target/elf/elf_file.h"

enum {
    MAX_SITES = 64, /* of one probe; each takes a descriptor, and long to detach */
};

#define REGISTER(field, names)                 \
    {                                          \
        offsetof(struct pt_regs, field), names \
    }
#define NUMBERED(name) REGISTER(name, " " #name " " #name "d " #name "w " #name "b ")

static const struct {
    guint8 offset;
    const char *names;
} registers[] = {
    REGISTER(rax, " rax eax ax al "),
    REGISTER(rbx, " rbx ebx bx bl "),
    REGISTER(rcx, " rcx ecx cx cl "),
    REGISTER(rdx, " rdx edx dx dl "),
    REGISTER(rsi, " rsi esi si sil "),
    REGISTER(rdi, " rdi edi di dil "),
    REGISTER(rbp, " rbp ebp bp bpl "),
    REGISTER(rsp, " rsp esp sp spl "),
    NUMBERED(r8),
    NUMBERED(r9),
    NUMBERED(r10),
    NUMBERED(r11),
    NUMBERED(r12),
    NUMBERED(r13),
    NUMBERED(r14),
    NUMBERED(r15),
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
static gboolean parse_operand(const char *text, union es_probe_argument *argument)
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

gboolean es_usdt_parse_argument(const char *text, guint64 *cookie)
{
    union es_probe_argument argument = {.is_signed = *text == '-'};
    text += argument.is_signed;
    if (!*text || !strchr("1248", *text) || text[1] != '@' || !parse_operand(text + 2, &argument))
        return FALSE;
    argument.size = *text - '0';
    *cookie = argument.cookie;
    return TRUE;
}

static void link_free(gpointer link)
{
    bpf_link__destroy(link);
}

GPtrArray *es_usdt_links_new(void)
{
    return g_ptr_array_new_with_free_func(link_free);
}

gboolean es_usdt_exists(int fd, const char *provider, const char *name)
{
    g_autoptr(GArray) sites = es_elf_probe_sites(fd, provider, name);
    return sites->len > 0;
}

gboolean es_usdt_attach(const struct bpf_program *program, int fd, const char *provider,
                        const char *name, const guint64 *cookie, GPtrArray *links)
{
    g_autoptr(GArray) sites = es_elf_probe_sites(fd, provider, name);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    errno = ENOEXEC;
    for (guint i = 0; i < sites->len; i++) {
        const EsProbeSite *site = &g_array_index(sites, EsProbeSite, i);
        guint64 own = cookie ? *cookie : 0;
        if (sites->len > MAX_SITES || !site->offset ||
            (!cookie && !es_usdt_parse_argument(site->first_argument, &own))) {
            errno = ENOEXEC;
            return FALSE;
        }
        LIBBPF_OPTS(bpf_uprobe_opts, options, .ref_ctr_offset = site->semaphore_offset,
                    .bpf_cookie = own);
        struct bpf_link *link =
            bpf_program__attach_uprobe_opts(program, -1, path, site->offset, &options);
        if (!link)
            return FALSE;
        g_ptr_array_add(links, link);
    }
    return sites->len > 0;
}
