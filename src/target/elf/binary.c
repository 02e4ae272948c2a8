#include "target/elf/binary.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/fd.h"
#include "target/elf/elf_file.h"
#include "target/elf/symbols.h"
#include "target/process/access.h"

enum {
    MAX_BINARIES = 512, /* cached, even if no process maps them any more */
    MAX_LOCATIONS = 32768,
    MAX_BUILD_ID_BYTES = 64,
};

/* libdw reads and decompresses sections whole, and a file can claim any size. */
#define MAX_DWARF_BYTES (1ULL << 30)

struct EsBinary {
    int fd, debug_fd;
    Elf *elf, *debug_elf;
    GArray *segments;
    /* The rest is read when the first address is asked about. */
    GHashTable *locations;
    EsSymbols *symbols;
    Dwarf_CFI *cfi;
    Dwarf *dwarf;
};

static void binary_clear(gpointer data)
{
    EsBinary *binary = data;
    g_clear_pointer(&binary->locations, g_hash_table_unref);
    g_clear_pointer(&binary->symbols, es_symbols_free);
    g_clear_pointer(&binary->cfi, dwarf_cfi_end);
    dwarf_end(binary->dwarf);
    elf_end(binary->debug_elf);
    elf_end(binary->elf);
    g_array_unref(binary->segments);
    if (binary->debug_fd >= 0)
        close(binary->debug_fd);
    close(binary->fd);
}

EsBinary *es_binary_ref(EsBinary *binary)
{
    return g_rc_box_acquire(binary);
}

void es_binary_unref(EsBinary *binary)
{
    g_rc_box_release_full(binary, binary_clear);
}

static int open_debug_file(Elf *elf, guint pid)
{
    const void *id;
    gssize size = dwelf_elf_gnu_build_id(elf, &id);
    if (size < 2 || size > MAX_BUILD_ID_BYTES)
        return -1;
    g_autoptr(GString) path = g_string_new("/usr/lib/debug/.build-id/");
    for (gssize i = 0; i < size; i++)
        g_string_append_printf(path, i ? "%02x" : "%02x/", ((const guint8 *)id)[i]);
    g_string_append(path, ".debug");
    g_auto(EsViewpoint) ours = es_viewpoint_of(getpid());
    g_auto(EsViewpoint) theirs = es_viewpoint_of(pid);
    int fd = es_open_as_user(&ours, path->str);
    return fd >= 0 ? fd : es_open_as_user(&theirs, path->str);
}

EsBinary *es_binary_open(int fd, guint pid)
{
    static GHashTable *opened; /* a file's identity -> EsBinary */
    if (!opened)
        opened =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)es_binary_unref);
    g_autofree char *identity = es_file_identity(fd);
    EsBinary *binary = identity ? g_hash_table_lookup(opened, identity) : NULL;
    if (binary)
        return es_binary_ref(binary);
    g_auto(EsFd) own = identity ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    Elf *elf = own < 0 ? NULL : es_elf_open(own);
    if (!elf)
        return NULL;
    binary = g_rc_box_new0(EsBinary);
    *binary = (EsBinary){g_steal_fd(&own), open_debug_file(elf, pid), elf,
                         .segments = es_elf_segments(elf)};
    if (g_hash_table_size(opened) >= MAX_BINARIES)
        g_hash_table_remove_all(opened);
    g_hash_table_insert(opened, g_steal_pointer(&identity), binary);
    return es_binary_ref(binary);
}

EsBinary *es_binary_open_vdso(gsize size)
{
    static EsBinary *vdso;
    if (!vdso) {
        g_auto(EsFd) copy = memfd_create("vdso", MFD_CLOEXEC);
        if (copy >= 0 && write(copy, (const void *)getauxval(AT_SYSINFO_EHDR), size) > 0)
            vdso = es_binary_open(copy, getpid());
    }
    return vdso ? es_binary_ref(vdso) : NULL;
}

const GArray *es_binary_segments(const EsBinary *binary)
{
    return binary->segments;
}

/* Whether the sections that libdw would read are of a size that can be afforded. */
static gboolean is_affordable(Elf *elf, const char *prefix)
{
    size_t names;
    GElf_Shdr header;
    GElf_Chdr compression;
    guint64 total = 0;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return FALSE;
    for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (!name || !strstr(name, prefix))
            continue;
        /* The older kind of compression has no size in a section header. */
        if (g_str_has_prefix(name, ".zdebug") || header.sh_size > MAX_DWARF_BYTES)
            return FALSE;
        gboolean is_compressed = header.sh_flags & SHF_COMPRESSED && gelf_getchdr(at, &compression);
        total += is_compressed ? MIN(compression.ch_size, MAX_DWARF_BYTES) : header.sh_size;
    }
    return total < MAX_DWARF_BYTES;
}

static Dwarf *open_dwarf(Elf *elf)
{
    Dwarf *dwarf =
        elf && is_affordable(elf, "debug") ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    /* Otherwise libdw may open a supplementary file, at a path of the target's choosing. */
    if (dwarf)
        dwarf_setalt(dwarf, dwarf);
    return dwarf;
}

/* If no section header bounds .eh_frame, libdw reads from its start to the end of the file. */
static Dwarf_CFI *open_cfi(const EsBinary *binary)
{
    GElf_Shdr section;
    gboolean is_bounded = es_elf_section(binary->elf, ".eh_frame", &section) ||
                          (guint64)lseek(binary->fd, 0, SEEK_END) < MAX_DWARF_BYTES;
    return is_bounded && is_affordable(binary->elf, "eh_frame") ? dwarf_getcfi_elf(binary->elf)
                                                                : NULL;
}

static void location_free(gpointer location)
{
    free(((EsLocation *)location)->rules);
    g_free(location);
}

static void load(EsBinary *binary)
{
    binary->locations = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, location_free);
    binary->symbols = es_symbols_new();
    binary->debug_elf = binary->debug_fd < 0 ? NULL : es_elf_open(binary->debug_fd);
    if (binary->debug_elf)
        es_symbols_add_elf(binary->symbols, binary->debug_elf);
    es_symbols_add_elf(binary->symbols, binary->elf);
    binary->cfi = open_cfi(binary);
    binary->dwarf = open_dwarf(binary->debug_elf);
    if (!binary->dwarf)
        binary->dwarf = open_dwarf(binary->elf);
}

static gboolean find_unit(Dwarf *dwarf, guint64 address, Dwarf_Die *unit)
{
    if (dwarf_addrdie(dwarf, address, unit))
        return TRUE;
    /* clang writes no .debug_aranges, so every unit has to be asked. */
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, unit, NULL) == 0;)
        if (dwarf_haspc(unit, address) > 0)
            return TRUE;
    return FALSE;
}

static void find_line(Dwarf *dwarf, EsLocation *location)
{
    Dwarf_Die unit;
    Dwarf_Line *row = find_unit(dwarf, location->address, &unit)
                          ? dwarf_getsrc_die(&unit, location->address)
                          : NULL;
    const char *file = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
    int line;
    if (file && dwarf_lineno(row, &line) == 0) {
        location->file = file;
        location->line = MAX(line, 0);
    }
}

static Dwarf_Frame *find_rules(Dwarf_CFI *cfi, guint64 address)
{
    Dwarf_Frame *rules;
    return cfi && dwarf_cfi_addrframe(cfi, address, &rules) == 0 ? rules : NULL;
}

const EsLocation *es_binary_locate(EsBinary *binary, guint64 address)
{
    if (!binary->locations)
        load(binary);
    EsLocation *location = g_hash_table_lookup(binary->locations, &address);
    if (location)
        return location;
    if (g_hash_table_size(binary->locations) >= MAX_LOCATIONS)
        g_hash_table_remove_all(binary->locations);
    location = g_new(EsLocation, 1);
    *location = (EsLocation){address, es_symbols_find_raw(binary->symbols, address), "", 0,
                             find_rules(binary->cfi, address)};
    if (location->rules && !location->symbol)
        location->function = es_elf_function_start(binary->fd, binary->elf, address);
    if (binary->dwarf) {
        find_line(binary->dwarf, location);
        if (!location->rules)
            location->rules = find_rules(dwarf_getcfi(binary->dwarf), address);
    }
    g_hash_table_insert(binary->locations, &location->address, location);
    return location;
}
