#include "sources/uprobes/usdt.h"

#include <errno.h>
#include <string.h>

#include "target/arch.h"
#include "target/elf/elf_file.h"

enum {
    MAX_SITES = 64, /* of one probe; each takes a descriptor, and long to detach */
};

gboolean es_usdt_parse_argument(const char *text, guint64 *cookie)
{
    union es_probe_argument argument = {.is_signed = *text == '-'};
    text += argument.is_signed;
    if (!*text || !strchr("1248", *text) || text[1] != '@' ||
        !es_arch_parse_operand(text + 2, &argument))
        return FALSE;
    argument.size = *text - '0';
    *cookie = argument.cookie;
    return TRUE;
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
