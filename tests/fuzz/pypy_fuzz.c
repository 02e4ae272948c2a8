/* All that is read of PyPy: its layout from a file, and then stacks and names. The same bytes serve
 * as the file and as the memory of a process. */
#include <elf.h>
#include <string.h>

#include "fuzz.h"
#include "target/pypy/layout.h"
#include "target/pypy/walker.h"

#define NAMES ".shstrtab\0.symtab\0.text\0.data\0.bss\0.tbss\0pypy_setup_home\0vmprof_enter_signal"
#define BASE 0x400000ULL
#define AT(member) (BASE + offsetof(Seed, member))

enum {
    CODES = 64,
    CODE_TYPE = 8,
    TEXT_TYPE = 16,
    MACHINE_CODE = 0x7000,
    THREAD_POINTER = 0x9000,
};

typedef struct {
    guint64 type, hash, length;
    char bytes[16];
} Text;

typedef struct {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    Elf64_Shdr sections[7];
    Elf64_Sym symbols[3];
    char names[sizeof NAMES];
    guint8 text[48];
    struct {
        guint64 threads[4], thread[6];
        guint64 return_address, compiled[3], interpreted[3];
        guint64 node[3], description[2], ranges[12];
        char version[24];
        Text name, file;
        guint64 codes[CODES][5], references[CODES][2], slots[2 + CODES], free_slots[3], registry[3];
    } data;
    guint64 traces[10];
} Seed;

static Input memory;

static gboolean read_memory(int unused, guint64 address, void *into, gsize size)
{
    guint64 offset = address - BASE;
    if (offset > memory.size || size > memory.size - offset)
        return FALSE;
    memcpy(into, memory.at + offset, size);
    return TRUE;
}

/* Returns the first line of each frame's function, innermost first, as the digits of a number. */
static guint64 read_stack(Input input)
{
    memory = input;
    g_auto(EsFd) file = take_file(&input);
    const EsImage *image = es_image_of(file, "input");
    EsPyPyWalker walker = {
        {.thread_pointer = THREAD_POINTER, .stack_pointer = AT(data.return_address)},
        image && image->is_pypy ? es_pypy_layout_of(image, NULL) : NULL,
        read_memory,
        .state.block_offset = AT(data.thread) - THREAD_POINTER};
    struct es_walked_frame frames[ES_MAX_DEPTH];
    if (walker.layout)
        es_pypy_walker_run(&walker, frames);
    guint64 lines = 0, searched = 0;
    for (guint i = 0; i < MIN(walker.walk.depth, 8); i++) {
        EsPyPyCode code;
        if (!es_pypy_walker_read_code(&walker, frames[i].code, &searched, &code))
            continue;
        g_assert_true(g_utf8_validate(code.name, -1, NULL) && g_utf8_validate(code.file, -1, NULL));
        lines = 10 * lines + code.first_line;
    }
    g_autoptr(GHashTable) none = g_hash_table_new(NULL, NULL);
    es_images_retire(none);
    return lines;
}

void fuzz(Input *input)
{
    read_stack(*input);
}

static guint32 place_of(const char *name)
{
    static const char names[] = NAMES;
    return (const char *)memmem(names, sizeof names, name, strlen(name)) - names;
}

#define SECTION(name, type, member) \
    place_of(name), type, 0, AT(member), offsetof(Seed, member), sizeof seed->member

static void add_headers(Seed *seed)
{
    *seed = (Seed){
        .header = {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                   .e_machine = EM_X86_64,
                   .e_version = EV_CURRENT,
                   .e_phoff = offsetof(Seed, segment),
                   .e_shoff = offsetof(Seed, sections),
                   .e_phnum = 1,
                   .e_shnum = G_N_ELEMENTS(seed->sections),
                   .e_shstrndx = 1},
        .segment = {PT_LOAD, PF_R | PF_X, .p_vaddr = BASE, .p_filesz = sizeof *seed},
        .sections = {{0},
                     {SECTION(".shstrtab", SHT_STRTAB, names)},
                     {SECTION(".symtab", SHT_SYMTAB, symbols), .sh_link = 1},
                     {SECTION(".text", SHT_PROGBITS, text)},
                     {SECTION(".data", SHT_PROGBITS, data)},
                     {SECTION(".bss", SHT_NOBITS, traces)},
                     {SECTION(".tbss", SHT_NOBITS, data.thread)}},
        .symbols = {{0},
                    {place_of("pypy_setup_home"), STT_FUNC, 0, 1, AT(text)},
                    {place_of("vmprof_enter_signal"), STT_FUNC, 0, 1, AT(text)}},
        .names = NAMES,
        /* The read of a thread's stack, and the call of rand(). */
        .text = "\x83\x38\x2a\x75\x04\x48\x8b\x50\x28"
                "\xe8....\xa8\x03",
    };
    for (guint at = 16; at < 16 + 3 * 7; at += 7) {
        memcpy(seed->text + at, "\x48\x8d\x35", 3);
        memcpy(seed->text + at + 3, &(gint32){(gint32)(AT(traces) - AT(text) - at - 7)}, 4);
    }
}

#define SET(words, ...) memcpy(words, (guint64[G_N_ELEMENTS(words)]){__VA_ARGS__}, sizeof(words))

/* The code that begins at line n has the id 4n. */
static void add_registry(Seed *seed)
{
    strcpy(seed->data.version, "\n[PyPy 7.3.0 with");
    seed->data.name = (Text){TEXT_TYPE, 0, 16, "run_command_line"};
    seed->data.file = (Text){TEXT_TYPE, 0, 11, "app_main.py"};
    seed->data.slots[1] = CODES;
    for (guint64 i = 0; i < CODES; i++) {
        SET(seed->data.codes[i], CODE_TYPE, AT(data.name), 4 * (i + 1), AT(data.file), i + 1);
        seed->data.references[i][1] = AT(data.codes) + i * sizeof *seed->data.codes;
        seed->data.slots[2 + i] = AT(data.references) + i * sizeof *seed->data.references;
    }
    SET(seed->data.free_slots, 0, 0, AT(data.references));
    SET(seed->data.registry, 0, AT(data.free_slots), AT(data.slots));
}

/* Code 1 has called a trace of code 2, which has inlined 3 and is now in 4. */
static void add_stack(Seed *seed)
{
    SET(seed->data.threads, G_MAXUINT32, 0, AT(data.threads), AT(data.threads));
    SET(seed->data.thread, ES_PYPY_THREAD_READY, 0, AT(data.threads), AT(data.threads),
        THREAD_POINTER, AT(data.compiled));
    seed->data.return_address = MACHINE_CODE + 50;
    SET(seed->data.compiled, AT(data.interpreted), AT(data.compiled), 3);
    SET(seed->data.interpreted, 0, 4, 1);
    seed->traces[2] = AT(data.node);
    SET(seed->data.node, MACHINE_CODE, AT(data.description));
    SET(seed->data.description, 100 | 12ULL << 32, AT(data.ranges));
    SET(seed->data.ranges, 8, 0, 100, 12, 12, 10, 20, 8, 16, 40, 60, 12);
}

void make_seeds(void)
{
    static Seed seed;
    add_headers(&seed);
    add_registry(&seed);
    add_stack(&seed);
    g_assert_cmpuint(read_stack((Input){(const guint8 *)&seed, sizeof seed}), ==, 421);
    add_seed(&seed, sizeof seed);
}
