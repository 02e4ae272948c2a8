#include "module.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../runtime/base/system.h"

static const ElfW(Phdr) * header_at(const struct module *module, unsigned type, uintptr_t address)
{
    for (size_t i = 0; i < module->header_count; i++) {
        const ElfW(Phdr) *header = &module->headers[i];
        if (header->p_type == type && address - module->bias - header->p_vaddr < header->p_memsz)
            return header;
    }
    return NULL;
}

/* The value of an entry of the dynamic section, or 0. */
static uintptr_t dynamic_value(const struct module *module, ElfW(Sxword) tag)
{
    for (size_t i = 0; i < module->header_count; i++) {
        if (module->headers[i].p_type != PT_DYNAMIC)
            continue;
        for (const ElfW(Dyn) *entry = (const void *)(module->bias + module->headers[i].p_vaddr);
             entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag)
                return entry->d_un.d_val;
    }
    return 0;
}

/* glibc relocates these entries in place, and musl does not. */
static const void *dynamic_address(const struct module *module, ElfW(Sxword) tag)
{
    uintptr_t value = dynamic_value(module, tag);
    return (const void *)(!value || header_at(module, PT_LOAD, value) ? value
                                                                      : module->bias + value);
}

/* Finding modules */

struct search {
    bool (*matches)(const struct module *module, const void *wanted);
    const void *wanted;
    struct module *found;
    size_t seen;
};

static int visit(struct dl_phdr_info *info, size_t size, void *context)
{
    struct search *search = context;
    *search->found = (struct module){info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum,
                                     info->dlpi_name ? info->dlpi_name : "", !search->seen++};
    return search->matches(search->found, search->wanted);
}

static bool holds(const struct module *module, const void *address)
{
    return header_at(module, PT_LOAD, (uintptr_t)address) != NULL;
}

static bool tell(const struct module *module, const void *listener)
{
    (*(module_listener *const *)listener)(module);
    return false;
}

static bool has_soname(const struct module *module, const void *name)
{
    uintptr_t offset = dynamic_value(module, DT_SONAME);
    return offset && strcmp((const char *)dynamic_address(module, DT_STRTAB) + offset, name) == 0;
}

bool module_at(const void *address, struct module *module)
{
    return dl_iterate_phdr(visit, &(struct search){holds, address, module});
}

void module_each(module_listener *listener)
{
    dl_iterate_phdr(visit, &(struct search){tell, &listener, &(struct module){0}});
}

bool module_has_elder_twin(void)
{
    static const char soname[] = "evalsnoop-agent"; /* mk/agent.mk sets it */
    struct module eldest;
    return dl_iterate_phdr(visit, &(struct search){has_soname, soname, &eldest}) &&
           !holds(&eldest, soname);
}

bool module_has_code_at(const struct module *module, const void *address)
{
    const ElfW(Phdr) *segment = header_at(module, PT_LOAD, (uintptr_t)address);
    return segment && segment->p_flags & PF_X;
}

/* Changing them */

/* On arm64, as on x86-64 with an old linker, constants follow the code in one segment. The code
 * then ends with the few instructions of DT_FINI. */
static bool lies_beyond_code(const struct module *module, uintptr_t page)
{
    enum {
        FINI_BYTES = 64
    };
    uintptr_t fini = module->bias + dynamic_value(module, DT_FINI);
    return fini != module->bias && page >= fini + FINI_BYTES &&
           header_at(module, PT_LOAD, fini) == header_at(module, PT_LOAD, page);
}

/* What the dynamic linker adds for the code of a module that was built for branch protection. */
static int branch_protection(const struct module *module)
{
#ifdef PROT_BTI
    for (size_t i = 0; i < module->header_count && getauxval(AT_HWCAP2) & HWCAP2_BTI; i++) {
        /* A note's header has four words. A property has its type, its size and its value. */
        const uint32_t *note = (const void *)(module->bias + module->headers[i].p_vaddr);
        if (module->headers[i].p_type == PT_GNU_PROPERTY &&
            note[4] == GNU_PROPERTY_AARCH64_FEATURE_1_AND)
            return note[6] & GNU_PROPERTY_AARCH64_FEATURE_1_BTI ? PROT_BTI : 0;
    }
#endif
    return 0;
}

/* Of the part that is read-only after relocation, the dynamic linker leaves a last, partial page
 * writable. */
static int usual_protection(const struct module *module, uintptr_t page, uintptr_t address)
{
    const ElfW(Phdr) *segment = header_at(module, PT_LOAD, address);
    if (!segment || header_at(module, PT_GNU_RELRO, page + (size_t)getpagesize() - 1))
        return PROT_READ;
    return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
           (segment->p_flags & PF_X ? PROT_EXEC | branch_protection(module) : 0);
}

static bool set_writable(const struct module *module, uintptr_t data, size_t size, bool writable)
{
    int saved = errno;
    bool done = true;
    size_t page_bytes = (size_t)getpagesize();
    for (uintptr_t page = data & -page_bytes; page < data + size; page += page_bytes) {
        int usual = usual_protection(module, page, page > data ? page : data);
        int needed = lies_beyond_code(module, page) ? PROT_READ : usual;
        if (usual & PROT_WRITE)
            continue;
        if (writable)
            done &= !mprotect((void *)page, page_bytes, needed | PROT_WRITE);
        else if (mprotect((void *)page, page_bytes, usual) != 0) /* it may not become executable */
            mprotect((void *)page, page_bytes, needed);
    }
    errno = saved;
    return done;
}

bool module_unprotect(const struct module *module, const void *data, size_t size)
{
    if (set_writable(module, (uintptr_t)data, size, true))
        return true;
    module_protect(module, data, size);
    return false;
}

void module_protect(const struct module *module, const void *data, size_t size)
{
    set_writable(module, (uintptr_t)data, size, false);
}

static bool redirect_among(const struct module *module, const ElfW(Rela) * relocations, size_t size,
                           const char *name, void *replacement, void **original)
{
    const ElfW(Sym) *symbols = dynamic_address(module, DT_SYMTAB);
    const char *names = dynamic_address(module, DT_STRTAB);
    bool found = false;
    for (size_t i = 0; i < size / sizeof *relocations; i++) {
        size_t symbol = ELF64_R_SYM(relocations[i].r_info);
        void **slot = (void **)(module->bias + relocations[i].r_offset);
        if (!symbol || strcmp(names + symbols[symbol].st_name, name) != 0 ||
            !module_unprotect(module, slot, sizeof *slot))
            continue;
        if (original && *slot != replacement && !holds(module, *slot))
            *original = *slot;
        STORE(*slot, replacement);
        module_protect(module, slot, sizeof *slot);
        found = true;
    }
    return found;
}

bool module_redirect(const struct module *module, const char *name, void *replacement,
                     void **original)
{
    /* The relative relocations come first. They are many, and name no symbol. */
    size_t relative = dynamic_value(module, DT_RELACOUNT);
    const ElfW(Rela) *data = dynamic_address(module, DT_RELA);
    bool in_data =
        data && redirect_among(module, data + relative,
                               dynamic_value(module, DT_RELASZ) - relative * sizeof *data, name,
                               replacement, original);
    return redirect_among(module, dynamic_address(module, DT_JMPREL),
                          dynamic_value(module, DT_PLTRELSZ), name, replacement, original) ||
           in_data;
}
