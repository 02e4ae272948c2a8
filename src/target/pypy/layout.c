#include "target/pypy/layout.h"

#include <string.h>

#include "base/error.h"
#include "target/arch.h"
#include "target/elf/elf_file.h"
#include "target/pypy/instructions.h"
#include "target/pypy/registry.h"

#define KNOWN_BUILDS "use PyPy 7.3 for x86-64 with its JIT, such as Debian's or conda-forge's"

enum {
    NEARBY_CODE_BYTES = 512 << 10,
    C_DATA_BYTES = 64 << 10, /* the data of the C sources is linked last */
    TRACES_HEAD_BYTES = 80,
};

/* The head is a block that is never ready, and in the file it is linked to itself. */
static guint64 find_threads(const EsSectionCopy *data, guint64 after)
{
    for (guint64 at = after; (at = es_section_find(data, G_MAXUINT32, at));)
        if (es_section_word(data, at + ES_PYPY_THREAD_PREVIOUS) == at &&
            es_section_word(data, at + ES_PYPY_THREAD_NEXT) == at)
            return at;
    return 0;
}

static gboolean section_holds(Elf *elf, const char *name, guint64 address, guint64 size)
{
    GElf_Shdr section;
    return es_elf_section(elf, name, &section) && section.sh_size >= size &&
           address - section.sh_addr <= section.sh_size - size;
}

/* These two return what they could not find, or NULL. */
static const char *read_code(const EsImage *image, Elf *elf, struct es_pypy_layout *layout)
{
    GElf_Sym vmprof;
    GElf_Shdr text, block;
    if (!es_elf_symbol(elf, "vmprof_enter_signal", &vmprof) ||
        !es_elf_section(elf, ".text", &text) || !section_holds(elf, ".text", vmprof.st_value, 1))
        return "vmprof, whose stacks are the ones to read";
    guint64 before = MIN(vmprof.st_value - text.sh_addr, NEARBY_CODE_BYTES);
    guint64 after = MIN(text.sh_addr + text.sh_size - vmprof.st_value, NEARBY_CODE_BYTES);
    g_auto(EsSectionCopy) code = es_section_copy(image, vmprof.st_value - before, before + after);
    /* The fields of the block are in the order of their names, and vmprof's is the last. */
    layout->thread_stack = es_pypy_find_stack_field(&code, vmprof.st_value);
    if (layout->thread_stack <= ES_PYPY_THREAD_NEXT ||
        layout->thread_stack >= 8 * ES_PYPY_THREAD_WORDS || !es_elf_section(elf, ".tbss", &block) ||
        block.sh_size != layout->thread_stack + 8)
        return "the stack of each thread";
    layout->traces = es_pypy_find_traces(&code);
    return section_holds(elf, ".bss", layout->traces, TRACES_HEAD_BYTES)
               ? NULL
               : "the map of compiled code";
}

static const char *read_data(const EsImage *image, Elf *elf, struct es_pypy_layout *layout)
{
    GElf_Shdr section;
    g_auto(EsSectionCopy) data = {0};
    if (es_elf_section(elf, ".data", &section))
        data = es_section_copy(image, section.sh_addr, section.sh_size);
    layout->threads = find_threads(&data, data.start + data.size - MIN(data.size, C_DATA_BYTES));
    if (!layout->threads && !(layout->threads = find_threads(&data, 0)))
        return "the list of threads";
    return es_pypy_find_registry(&data, layout) ? NULL : "the registry of code objects";
}

static const struct es_pypy_layout *intern(const struct es_pypy_layout *layout)
{
    static GSList *known;
    for (const GSList *each = known; each; each = each->next)
        if (memcmp(each->data, layout, sizeof *layout) == 0)
            return each->data;
    known = g_slist_prepend(known, g_memdup2(layout, sizeof *layout));
    return known->data;
}

/* The outcome stays with the image, a failure too, since the search reads many megabytes. */
static void derive(const EsImage *image)
{
    struct es_pypy_layout layout = {0};
    g_autoptr(Elf) elf = es_elf_open(image->fd);
    const char *missing = elf ? read_code(image, elf, &layout) : "its sections";
    missing = missing ? missing : read_data(image, elf, &layout);
    if (missing)
        g_dataset_set_data(image, "pypy lacks", (gpointer)missing);
    else
        g_dataset_set_data(image, "pypy layout", (gpointer)intern(&layout));
}

const struct es_pypy_layout *es_pypy_layout_of(const EsImage *image, GError **error)
{
    if (ES_ARCH_ELF_MACHINE != EM_X86_64) {
        es_set_error(error, ES_ERROR_FAILED, KNOWN_BUILDS,
                     "%s is %s, whose layout cannot be verified on this architecture", image->path,
                     image->runtime);
        return NULL;
    }
    if (!g_dataset_get_data(image, "pypy layout") && !g_dataset_get_data(image, "pypy lacks"))
        derive(image);
    const char *missing = g_dataset_get_data(image, "pypy lacks");
    if (missing)
        es_set_error(error, ES_ERROR_FAILED, KNOWN_BUILDS,
                     "%s is a build of %s whose layout cannot be verified: found no sign of %s",
                     image->path, image->runtime, missing);
    return g_dataset_get_data(image, "pypy layout");
}

gboolean es_check_not_pypy(const EsImage *image, const char *what, GError **error)
{
    return !image->is_pypy ||
           es_fail(error, "`evalsnoop profile` and `evalsnoop dump` work on PyPy as it is",
                   "%s is %s, which cannot %s", image->path, image->runtime, what);
}
