/* Preloaded into the loader, to stand for a host on which attaching goes wrong. With TWICE, each
 * probe is attached two times. Otherwise its semaphore is left down. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <bpf/libbpf.h>
#include <dlfcn.h>

struct bpf_link *bpf_program__attach_uprobe_opts(const struct bpf_program *program, pid_t pid,
                                                 const char *path, size_t offset,
                                                 const struct bpf_uprobe_opts *options)
{
    __typeof__(bpf_program__attach_uprobe_opts) *attach = dlsym(RTLD_NEXT, __func__);
#ifdef TWICE
    static struct bpf_link *volatile spare[8]; /* kept, so that they are no leak */
    static int count;
    spare[count++ % 8] = attach(program, pid, path, offset, options);
    return attach(program, pid, path, offset, options);
#else
    (void)options;
    return attach(program, pid, path, offset, NULL);
#endif
}
