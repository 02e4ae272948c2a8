#include "collect/usdt.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

#include "bpf/walk.h"
#include "target/elf_file.h"

enum {
    MAX_SITES = 64, /* of one probe; each takes a descriptor, and long to detach */
};

static struct sigaction unguarded;

/* mmap() is a bare system call, and so is safe here. */
static void on_bus_error(int number, siginfo_t *fault, void *context)
{
    void *page = (void *)((guintptr)fault->si_addr & -(guintptr)ES_PAGE_BYTES);
    if (fault->si_code != BUS_ADRERR ||
        mmap(page, ES_PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
            page)
        es_unguard_mappings();
}

void es_guard_mappings(void)
{
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              &unguarded);
}

void es_unguard_mappings(void)
{
    sigaction(SIGBUS, &unguarded, NULL);
}

struct bpf_link *es_usdt_attach(const struct bpf_program *program, const EsImage *image,
                                const char *provider, const char *name, guint64 cookie)
{
    guint sites = es_elf_count_probes(image->fd, provider, name);
    if (!sites || sites > MAX_SITES) {
        errno = ENOEXEC;
        return NULL;
    }
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", image->fd);
    struct bpf_usdt_opts options = {.sz = sizeof options, .usdt_cookie = cookie};
    es_guard_mappings(); /* libbpf maps the file */
    struct bpf_link *link = bpf_program__attach_usdt(program, -1, path, provider, name, &options);
    es_unguard_mappings();
    return link;
}
