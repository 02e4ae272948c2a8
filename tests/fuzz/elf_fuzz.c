/* Our own reading of an ELF file: which interpreter it holds, its layout, probes and symbols.
 * The same bytes also stand for machine code, whose prologue is read. */
#include <string.h>

#include "agent/files.h"
#include "evalsnoop/abi.h"
#include "fuzz.h"
#include "sources/probes/probes.h"
#include "sources/uprobes/usdt.h"
#include "target/cpython/heap/layout.h"
#include "target/cpython/layout.h"
#include "target/elf/elf_file.h"
#include "target/elf/symbols.h"

/* Its reader of machine code is static. */
#include "sources/snapshot/frame_pointer_x86_64.c" /* NOLINT(bugprone-suspicious-include) */

#define NAMES                                                                               \
    ".shstrtab\0.symtab\0.note.stapsdt\0.evalsnoop\0.PyRuntime\0.rodata\0Py_Version\0run\0" \
    ".dynamic\0.AsyncioDebug\0libc.so"
#define PROBE "python\0gc__start\0-4@%eax"

/* All that is looked for in an interpreter, in a few kilobytes. */
typedef struct {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    Elf64_Shdr sections[9];
    Elf64_Sym symbols[3];
    char names[sizeof NAMES];
    struct {
        Elf64_Nhdr header;
        char owner[8];
        guint32 addresses[6];
        char texts[(sizeof PROBE + 3) / 4 * 4];
    } note;
    char constants[16];
    guint32 version;
    guint64 control[offsetof(struct evalsnoop_control, retired) / 8];
    guint64 runtime[96];
    Elf64_Dyn needed;
    EsAsyncioOffsets asyncio;
} Seed;

static guint32 place_of(const char *name)
{
    static const char names[] = NAMES;
    return (const char *)memmem(names, sizeof names, name, strlen(name)) - names;
}

#define SECTION(name, type, member)                                                              \
    place_of(name), type, 0, offsetof(Seed, member), offsetof(Seed, member), sizeof seed.member, \
        .sh_addralign = 4

void make_seeds(void)
{
    Seed seed = {
        .header = {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                   ET_DYN,
                   EM_X86_64,
                   EV_CURRENT,
                   0,
                   offsetof(Seed, segment),
                   offsetof(Seed, sections),
                   0,
                   sizeof seed.header,
                   sizeof seed.segment,
                   1,
                   sizeof *seed.sections,
                   G_N_ELEMENTS(seed.sections),
                   1},
        .segment = {PT_LOAD, PF_R | PF_X, .p_filesz = sizeof seed},
        .sections = {{0},
                     {SECTION(".shstrtab", SHT_STRTAB, names)},
                     {SECTION(".symtab", SHT_SYMTAB, symbols), .sh_link = 1},
                     {SECTION(".note.stapsdt", SHT_NOTE, note)},
                     {SECTION(".evalsnoop", SHT_PROGBITS, control)},
                     {SECTION(".PyRuntime", SHT_PROGBITS, runtime)},
                     {SECTION(".rodata", SHT_PROGBITS, constants)},
                     {SECTION(".dynamic", SHT_DYNAMIC, needed), .sh_link = 1},
                     {SECTION(".AsyncioDebug", SHT_PROGBITS, asyncio)}},
        .needed = {DT_NEEDED, {place_of("libc.so")}},
        .symbols = {{0},
                    {place_of("run"), STT_FUNC, 0, 1, 0, 64},
                    {place_of("Py_Version"), STT_OBJECT, 0, 1, offsetof(Seed, version), 4}},
        .names = NAMES,
        .note = {{8, sizeof seed.note.addresses + sizeof PROBE, 3}, "stapsdt", .texts = PROBE},
        .constants = " 3.9.2",
        .version = 0x030b02f0,
    };
    memcpy(seed.control, &(struct evalsnoop_control){EVALSNOOP_MAGIC, EVALSNOOP_ABI, 0, "A VM"},
           sizeof seed.control);
    g_auto(EsFd) file = take_file(&(Input){(const guint8 *)&seed, sizeof seed});
    const EsImage *image = es_image_of(file, "seed");
    g_assert_true(image && image->probes.control && image->cpython_version == seed.version);
    g_assert_true(es_usdt_exists(file, "python", "gc__start"));
    add_seed(&seed, sizeof seed);
    seed.symbols[2].st_shndx = SHN_UNDEF; /* the version is among the constants */
    add_seed(&seed, sizeof seed);
    memcpy(seed.runtime, "xdebugpy", 8); /* and now in a table of offsets */
    seed.runtime[1] = 0x030d05f0;
    add_seed(&seed, sizeof seed);
    /* Three prologues, each from its `mov %rsp,%rbp` on. */
    ADD_SEED("\x48\x89\xe5\x41\x54\x53\x48\x83\xec\x20");
    ADD_SEED("\x48\x89\xe5\x64\x48\x8b\x04\x25\x28\0\0\0\x48\x81\xec\0\1\0\0");
    ADD_SEED("\x48\x89\xe5\x66\x0f\xef\xc0\xb8\1\0\0\0\x83\xf8\1\x50\xe8\0\0\0\0");
}

static void read_prologue(Input input)
{
    gsize size = input.size, start;
    g_autofree guint8 *code = g_malloc(size + SLACK_BYTES); /* no larger than it must be */
    take_bytes(&input, code, size + SLACK_BYTES);
    if (frame_pointer_height(code, size, &start) >= 0)
        g_assert_cmpuint(start, <, size);
    direct_call_target(code, size);
    is_jump_stub(code);
}

void fuzz(Input *input)
{
    read_prologue(*input);
    g_auto(EsFd) file = take_file(input);
    const EsImage *image = es_image_of(file, "input");
    if (image) {
        g_assert_true(g_utf8_validate(image->runtime, -1, NULL));
        EsInterpreter interpreter = es_interpreter_in(image, 0);
        es_features_check(&interpreter, EVALSNOOP_FEATURE_CALLS, NULL);
        EsHeapLayout layout;
        if (es_layout_of(image, NULL) && es_heap_layout_of(image, &layout, NULL))
            es_asyncio_offsets_of(0, image, &layout, &(EsAsyncioOffsets){0});
        g_bytes_unref(es_agent_contents(image));
        es_elf_bias(image->segments, &(EsMapping){4096, 8192}, &(guint64){0});
    }
    g_autoptr(GArray) sites = es_elf_probe_sites(file, "python", "gc__start");
    for (guint i = 0; i < sites->len; i++)
        es_usdt_parse_argument(g_array_index(sites, EsProbeSite, i).first_argument, &(guint64){0});
    g_autoptr(Elf) elf = es_elf_open(file);
    if (elf) {
        EsSymbols *symbols = es_symbols_new();
        es_symbols_add_elf(symbols, elf);
        es_symbols_find(symbols, 8);
        es_symbols_free(symbols);
    }
    g_autoptr(GHashTable) none = g_hash_table_new(NULL, NULL);
    es_images_retire(none);
}
