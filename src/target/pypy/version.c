#include "target/pypy/version.h"

#include <string.h>
#include <unistd.h>

#include "target/elf/elf_file.h"

enum {
    PIECE_BYTES = 256 << 10,
    MAX_SEARCHED_BYTES = 64 << 20,
    MAX_VERSION_BYTES = 16,
};

/* PyPy exports no version, but its data has the text of sys.version. */
static char *find_version(int fd, const GElf_Shdr *data)
{
    static const char mark[] = "\n[PyPy ";
    g_autofree char *piece = g_malloc(PIECE_BYTES + 1);
    for (guint64 at = 0; at < MIN(data->sh_size, MAX_SEARCHED_BYTES);
         at += PIECE_BYTES - sizeof mark - MAX_VERSION_BYTES) {
        gssize size = pread(fd, piece, PIECE_BYTES, (off_t)(data->sh_offset + at));
        if (size <= 0)
            return NULL;
        piece[size] = '\0';
        const char *found = memmem(piece, size, mark, strlen(mark));
        const char *version = found ? found + strlen(mark) : "";
        gsize length = strspn(version, "0123456789.");
        if (length && length < MAX_VERSION_BYTES && version[length])
            return g_strndup(version, length);
    }
    return NULL;
}

char *es_pypy_runtime(int fd, Elf *elf)
{
    GElf_Shdr data;
    if (!es_elf_symbol(elf, "pypy_setup_home", &(GElf_Sym){0}))
        return NULL;
    g_autofree char *version = es_elf_section(elf, ".data", &data) ? find_version(fd, &data) : NULL;
    return g_strjoin(" ", "PyPy", version, NULL);
}
