#include "target/cpython/version.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_CONSTANTS_BYTES = 64 << 20,
    FINAL_RELEASE = 0xf0,
};

gboolean es_cpython_debug_header(int fd, const GArray *segments, guint64 runtime,
                                 EsDebugHeader *header)
{
    return runtime && es_elf_read(fd, segments, runtime, header, sizeof *header) &&
           memcmp(header->cookie, "xdebugpy", sizeof header->cookie) == 0;
}

/* The text of PY_VERSION is among the constants, perhaps as the tail of another. Libraries that
 * are linked in have such texts too, so all that could be CPython's must agree. `latest_minor` is 0
 * for a CPython without _PyRuntime, which came with 3.7. */
static guint32 version_in_constants(int fd, Elf *elf, const GArray *segments, guint latest_minor)
{
    GElf_Shdr section;
    if (!es_elf_section(elf, ".rodata", &section) || section.sh_size > MAX_CONSTANTS_BYTES)
        return 0;
    g_autofree char *bytes = g_malloc(section.sh_size + 1);
    if (!es_elf_read(fd, segments, section.sh_addr, bytes, section.sh_size))
        return 0;
    g_autoptr(GRegex) pattern = g_regex_new(
        "(?<![0-9.])([23])\\.([0-9]{1,2})\\.([0-9]{1,2})\\+?\\x00", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    guint32 found = 0;
    for (g_regex_match_full(pattern, bytes, section.sh_size, 0, 0, &match, NULL);
         g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *text = g_match_info_fetch(match, 0);
        char *rest;
        guint major = text[0] - '0', minor = strtoul(text + 2, &rest, 10);
        guint32 version = major << 24 | minor << 16 | strtoul(rest + 1, NULL, 10) << 8;
        gboolean possible = latest_minor
                                ? major == 3 && minor >= 7 && minor <= latest_minor
                                : minor >= (major == 2 ? 6 : 4) && minor <= (major == 2 ? 7 : 6);
        if (!possible)
            continue;
        if (found && found >> 16 != version >> 16)
            return 0;
        found = version | FINAL_RELEASE;
    }
    return found;
}

guint32 es_cpython_version(int fd, Elf *elf, guint64 runtime)
{
    g_autoptr(GArray) segments = es_elf_segments(elf);
    GElf_Sym symbol;
    guint32 version;
    if (es_elf_symbol(elf, "Py_Version", &symbol))
        return es_elf_read(fd, segments, symbol.st_value, &version, sizeof version) ? version : 0;
    EsDebugHeader header;
    if (es_cpython_debug_header(fd, segments, runtime, &header))
        return header.version;
    /* Py_Version came with 3.11, but a program that links CPython in may have kept no symbols. */
    guint latest_minor = !runtime ? 0 : es_elf_symbol(elf, "_PyRuntime", &symbol) ? 10 : 12;
    return version_in_constants(fd, elf, segments, latest_minor);
}
