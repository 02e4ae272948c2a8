/* A module is an ELF file as it is loaded in this process. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct module {
    uintptr_t bias;
    const ElfW(Phdr) * headers;
    size_t header_count;
    const char *path;
    bool is_program;
};

#pragma GCC visibility push(hidden)

bool module_at(const void *address, struct module *module);

typedef void module_listener(const struct module *module);
void module_each(module_listener *listener);

/* Whether another copy of the agent was loaded before this one. */
bool module_has_elder_twin(void);

bool module_has_code_at(const struct module *module, const void *address);

/* These two enclose a change to data that may be read-only. Meanwhile its pages are writable. They
 * are executable too only if they hold code, which another thread may be running. */
bool module_unprotect(const struct module *module, const void *data, size_t size);
void module_protect(const struct module *module, const void *data, size_t size);

/* Sends the module's calls of an imported function to `replacement`. If `original` is not NULL,
 * it is first set to where they went. Fails if the module has no such import. */
bool module_redirect(const struct module *module, const char *name, void *replacement,
                     void **original);

#pragma GCC visibility pop
