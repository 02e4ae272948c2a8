#include "target/elf/elf_file.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "evalsnoop/abi.h"
#include "target/arch.h"

/* libelf reads a table whole. A sparse file can claim any size, and tables can overlap. */
#define MAX_TABLE_BYTES (512U << 20) /* of all of them together */
#define MAX_SEGMENTS 1024

char *es_file_identity(int fd)
{
    struct stat file;
    if (fstat(fd, &file) != 0 || !S_ISREG(file.st_mode))
        return NULL;
    /* Inode numbers are reused, hence the size and the time. */
    return g_strdup_printf("%lx %lx %lx %lx.%lx", file.st_dev, file.st_ino, file.st_size,
                           file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
}

/* If a string table does not end in NUL, libelf scans it on every look-up, which is slow. */
static gboolean ends_in_nul(int fd, const GElf_Shdr *strings)
{
    char last = '\0';
    return !strings->sh_size ||
           (pread(fd, &last, 1, (off_t)(strings->sh_offset + strings->sh_size - 1)) >= 0 && !last);
}

static gboolean has_modest_tables(Elf *elf, int fd)
{
    guint64 total = 0; /* each size is capped, so that the sum cannot wrap around */
    GElf_Shdr section;
    for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at));) {
        if (!gelf_getshdr(at, &section))
            return FALSE;
        GElf_Word type = section.sh_type;
        if (type != SHT_SYMTAB && type != SHT_DYNSYM && type != SHT_STRTAB && type != SHT_NOTE)
            continue;
        if (section.sh_flags & SHF_COMPRESSED || (type == SHT_STRTAB && !ends_in_nul(fd, &section)))
            return FALSE;
        total += MIN(section.sh_size, MAX_TABLE_BYTES + 1);
    }
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_NOTE || segment.p_type == PT_GNU_EH_FRAME)
            total += MIN(segment.p_filesz, MAX_TABLE_BYTES + 1);
    return total <= MAX_TABLE_BYTES;
}

Elf *es_elf_open(int fd)
{
    Elf64_Ehdr header;
    /* With no count in the header, libelf would take one of any size from the first section. */
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_machine != ES_ARCH_ELF_MACHINE || (header.e_shoff && !header.e_shnum) ||
        header.e_phnum > MAX_SEGMENTS)
        return NULL;
    elf_version(EV_CURRENT);
    /* The file is read and not mapped, so that it cannot raise SIGBUS by shrinking. */
    g_autoptr(Elf) elf = elf_begin(fd, ELF_C_READ, NULL);
    return elf && has_modest_tables(elf, fd) ? g_steal_pointer(&elf) : NULL;
}

Elf_Scn *es_elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at));)
        if (gelf_getshdr(at, header) && !g_strcmp0(elf_strptr(elf, names, header->sh_name), name))
            return at;
    return NULL;
}

/* The file offset of an address, or 0 unless the file holds `size` bytes there. */
static guint64 offset_of(const GArray *segments, guint64 address, gsize size)
{
    for (guint i = 0; i < segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(segments, GElf_Phdr, i);
        guint64 within = address - segment->p_vaddr;
        if (within < segment->p_filesz && size <= segment->p_filesz - within)
            return segment->p_offset + within;
    }
    return 0;
}

static Elf_Data *probe_notes(Elf *elf)
{
    GElf_Shdr header;
    Elf_Scn *section = elf ? es_elf_section(elf, ".note.stapsdt", &header) : NULL;
    return section && header.sh_type == SHT_NOTE ? elf_getdata(section, NULL) : NULL;
}

guint64 es_elf_probes_checksum(int fd)
{
    g_autoptr(Elf) elf = es_elf_open(fd);
    const Elf_Data *notes = probe_notes(elf);
    return notes ? evalsnoop_hash(EVALSNOOP_HASH_START, notes->d_buf, notes->d_size) : 0;
}

/* Spaces part the arguments, except within brackets, as in "8@[sp, 16] 4@x1". */
static void end_first_argument(char *text)
{
    text += strcspn(text, " [");
    if (*text == '[')
        text += strcspn(text, "]");
    text[strcspn(text, " ")] = '\0';
}

GArray *es_elf_probe_sites(int fd, const char *provider, const char *name)
{
    GArray *sites = g_array_new(FALSE, FALSE, sizeof(EsProbeSite));
    g_autoptr(Elf) elf = es_elf_open(fd);
    Elf_Data *notes = probe_notes(elf);
    if (!notes)
        return sites;
    g_autoptr(GArray) segments = es_elf_segments(elf);
    /* A note has these addresses, then the provider and the name, and then the arguments. */
    struct {
        GElf_Addr site, base, semaphore;
    } addresses;
    g_autoptr(GString) wanted = g_string_append_c(g_string_new(provider), '\0');
    g_string_append_len(wanted, name, (gssize)strlen(name) + 1);
    gsize known = sizeof addresses + wanted->len, owner, start;
    GElf_Nhdr note;
    for (gsize at = 0; (at = gelf_getnote(notes, at, &note, &owner, &start));) {
        const char *data = (const char *)notes->d_buf + start;
        if (note.n_descsz < known || memcmp(data + sizeof addresses, wanted->str, wanted->len) != 0)
            continue;
        memcpy(&addresses, data, sizeof addresses);
        EsProbeSite site = {offset_of(segments, addresses.site, 1),
                            offset_of(segments, addresses.semaphore, sizeof(guint16))};
        memcpy(site.first_argument, data + known,
               MIN(note.n_descsz - known, sizeof site.first_argument - 1));
        end_first_argument(site.first_argument);
        g_array_append_val(sites, site);
    }
    return sites;
}

gboolean es_elf_symbol(Elf *elf, const char *name, GElf_Sym *symbol)
{
    GElf_Shdr header;
    for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
        if (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB)
            continue;
        Elf_Data *data = elf_getdata(at, NULL);
        for (int i = 0; data && gelf_getsym(data, i, symbol); i++)
            if (symbol->st_shndx != SHN_UNDEF &&
                !g_strcmp0(elf_strptr(elf, header.sh_link, symbol->st_name), name))
                return TRUE;
    }
    return FALSE;
}

GArray *es_elf_segments(Elf *elf)
{
    GArray *segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            g_array_append_val(segments, segment);
    return segments;
}

gboolean es_elf_read(int fd, const GArray *segments, guint64 address, void *into, gsize size)
{
    guint64 offset = offset_of(segments, address, size);
    return offset && pread(fd, into, size, (off_t)offset) == (gssize)size;
}

gboolean es_elf_bias(const GArray *segments, const EsMapping *code, guint64 *bias)
{
    for (guint i = 0; i < segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(segments, GElf_Phdr, i);
        if (segment->p_flags & PF_X && code->offset < segment->p_offset + segment->p_filesz &&
            segment->p_offset < code->offset + (code->end - code->start)) {
            *bias = code->start - code->offset + segment->p_offset - segment->p_vaddr;
            return TRUE;
        }
    }
    return FALSE;
}

/* libdw searches the sorted table in .eh_frame_hdr too, but does not give the start. */
guint64 es_elf_function_start(int fd, Elf *elf, guint64 address)
{
    /* Version 1, then the encodings that every linker uses: 32 bits, relative to the section. */
    static const guint8 usual[] = {1, 0x1b, 0x03, 0x3b};
    struct {
        guint8 format[4];
        guint32 frames, count;
    } header;
    GElf_Shdr section;
    if (!es_elf_section(elf, ".eh_frame_hdr", &section) ||
        pread(fd, &header, sizeof header, (off_t)section.sh_offset) != sizeof header ||
        memcmp(header.format, usual, sizeof usual) != 0)
        return 0;
    guint64 start = 0;
    for (guint64 low = 0, high = header.count; low < high;) {
        guint64 middle = (low + high) / 2;
        gint32 entry[2];
        off_t offset = (off_t)(section.sh_offset + sizeof header + middle * sizeof entry);
        if (pread(fd, entry, sizeof entry, offset) != sizeof entry)
            return 0;
        if (section.sh_addr + entry[0] > address) {
            high = middle;
        } else {
            start = section.sh_addr + entry[0];
            low = middle + 1;
        }
    }
    return start;
}
