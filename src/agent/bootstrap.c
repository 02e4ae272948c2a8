/* A file's code seldom ends where a page does, so the rest of its last page is executable and
 * unused. A write through /proc/PID/mem gives the process a private copy of that page, as a
 * debugger's breakpoint does, and leaves its protection as it is.
 *
 * The bootstrap is never removed or overwritten, since nobody can tell that no thread is in it.
 * Later injections use the same copy. */
#include "agent/bootstrap.h"

#include <errno.h>
#include <string.h>

#include "agent/embed.h"
#include "base/error.h"
#include "base/fd.h"
#include "probes/agent/bootstrap/bootstrap.h"
#include "target/elf/elf_file.h"

ES_EMBED(es_embedded_bootstrap, "agent/bootstrap");

#define C_LIBRARY "/(libc|libdl|ld-musl)([-.][^/]*)?\\.so[^/]*$"
/* The bootstrap must not be unmapped while it is queued. These come with the interpreter, or are
 * extension modules, which CPython never unloads. */
#define LASTING_FILE                                                                            \
    "/(ld|libc|libdl|libm|libpthread|librt|libutil)([-.][^/]*)?\\.so[^/]*$|\\.cpython-[^/]*$|/" \
    "python[^/]*$"

enum {
    MAX_GAPS = 8,
    LEASE_MS = 3000,
    RENEWAL_MS = 500,
};

typedef struct {
    guint64 address;
    char *original; /* what the file has there */
} Gap;

struct EsBootstrap {
    guint pid;
    struct evalsnoop_bootstrap *settings; /* the code follows them */
    gsize size;
    Gap gaps[MAX_GAPS];
    guint gap_count;
    gboolean is_ambiguous; /* the process has more than one C library */
    guint64 address;       /* 0 until it is installed */
};

static gboolean matches(const char *pattern, const EsMapping *mapping)
{
    return g_regex_match_simple(pattern, mapping->path, G_REGEX_RAW, 0);
}

static void find_function(EsBootstrap *bootstrap, Elf *elf, guint64 bias, const char *name,
                          uint64_t *address)
{
    GElf_Sym symbol;
    if (!es_elf_symbol(elf, name, &symbol) || GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
        return;
    bootstrap->is_ambiguous |= *address && *address != bias + symbol.st_value;
    *address = bias + symbol.st_value;
}

static gboolean is_unused(const GArray *segments, guint64 start, guint64 end)
{
    for (guint i = 0; i < segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(segments, GElf_Phdr, i);
        if (segment->p_vaddr < end && start < segment->p_vaddr + segment->p_memsz)
            return FALSE;
    }
    return TRUE;
}

static void find_gap(EsBootstrap *bootstrap, const EsMapping *mapping, int fd,
                     const GArray *segments, guint64 bias)
{
    guint64 address = (mapping->end - bootstrap->size) & -_Alignof(struct evalsnoop_bootstrap);
    if (bootstrap->gap_count == MAX_GAPS ||
        !is_unused(segments, address - bias, mapping->end - bias))
        return;
    /* Beyond the end of the file, the page has zeros. */
    g_autofree char *original = g_malloc0(bootstrap->size);
    off_t offset = (off_t)(mapping->offset + (address - mapping->start));
    if (pread(fd, original, bootstrap->size, offset) >= 0)
        bootstrap->gaps[bootstrap->gap_count++] = (Gap){address, g_steal_pointer(&original)};
}

static void survey_file(EsBootstrap *bootstrap, const EsMapping *mapping)
{
    g_auto(EsFd) fd = es_proc_open_mapped(bootstrap->pid, mapping);
    g_autoptr(Elf) elf = fd < 0 ? NULL : es_elf_open(fd);
    g_autoptr(GArray) segments = elf ? es_elf_segments(elf) : NULL;
    struct evalsnoop_bootstrap *settings = bootstrap->settings;
    guint64 bias;
    if (!segments || !es_elf_bias(segments, mapping, &bias))
        return;
    find_gap(bootstrap, mapping, fd, segments, bias);
    if (!matches(C_LIBRARY, mapping))
        return;
    find_function(bootstrap, elf, bias, "dlopen", &settings->dlopen);
    find_function(bootstrap, elf, bias, "dlsym", &settings->dlsym);
    find_function(bootstrap, elf, bias, "dlerror", &settings->dlerror);
    find_function(bootstrap, elf, bias, "__errno_location", &settings->errno_location);
}

static gboolean is_part_of(const EsInterpreter *interpreter, const EsMapping *mapping)
{
    return !is_unused(interpreter->image->segments, mapping->start - interpreter->bias,
                      mapping->end - interpreter->bias);
}

static gboolean survey(EsBootstrap *bootstrap, const EsInterpreter *interpreter, GError **error)
{
    g_autoptr(GArray) mappings = es_proc_mappings(bootstrap->pid, error);
    if (!mappings)
        return FALSE;
    for (guint i = 0; i < mappings->len; i++) {
        const EsMapping *mapping = &g_array_index(mappings, EsMapping, i);
        if (mapping->executable && !mapping->shared && mapping->inode &&
            (matches(C_LIBRARY, mapping) ||
             (bootstrap->gap_count < MAX_GAPS &&
              (is_part_of(interpreter, mapping) || matches(LASTING_FILE, mapping)))))
            survey_file(bootstrap, mapping);
    }
    const struct evalsnoop_bootstrap *found = bootstrap->settings;
    if (bootstrap->is_ambiguous)
        return es_fail(error, ES_PREPARE_HINT, "process %u has more than one C library",
                       bootstrap->pid);
    return (found->dlopen && found->dlsym && found->dlerror && found->errno_location) ||
           es_fail(error, "use an interpreter that is linked to the shared C library",
                   "process %u has no dlopen(), with which to load the agent", bootstrap->pid);
}

EsBootstrap *es_bootstrap_new(guint pid, const EsInterpreter *interpreter, GError **error)
{
    gsize size = ES_EMBEDDED_SIZE(es_embedded_bootstrap);
    EsBootstrap *bootstrap = g_new(EsBootstrap, 1);
    *bootstrap = (EsBootstrap){pid, g_memdup2(es_embedded_bootstrap, size), size};
    bootstrap->settings->within = interpreter->bias + interpreter->image->cpython_runtime;
    if (!survey(bootstrap, interpreter, error))
        g_clear_pointer(&bootstrap, es_bootstrap_free);
    return bootstrap;
}

void es_bootstrap_free(EsBootstrap *bootstrap)
{
    for (guint i = 0; i < bootstrap->gap_count; i++)
        g_free(bootstrap->gaps[i].original);
    g_free(bootstrap->settings);
    g_free(bootstrap);
}

/* The address of a gap that holds these bytes, leaving the lease aside; with NULL, of one that is
 * as its file has it. 0 if there is none. */
static guint64 gap_holding(const EsBootstrap *bootstrap, int memory, const char *bytes)
{
    gsize skip = bytes ? sizeof bootstrap->settings->lease_ms : 0;
    g_autofree char *found = g_malloc(bootstrap->size);
    for (const Gap *gap = bootstrap->gaps; gap < bootstrap->gaps + bootstrap->gap_count; gap++)
        if (es_memory_read(memory, gap->address, found, bootstrap->size) &&
            memcmp(found + skip, (bytes ? bytes : gap->original) + skip, bootstrap->size - skip) ==
                0)
            return gap->address;
    return 0;
}

static gboolean place(EsBootstrap *bootstrap, int memory, GError **error)
{
    bootstrap->address = gap_holding(bootstrap, memory, (const char *)bootstrap->settings);
    if (bootstrap->address)
        return TRUE;
    guint64 address = gap_holding(bootstrap, memory, NULL);
    if (!address)
        return es_fail(error, ES_PREPARE_HINT,
                       "process %u has no room for the code that loads the agent", bootstrap->pid);
    if (!es_memory_write(memory, address, bootstrap->settings, bootstrap->size))
        return es_fail(error, ES_PREPARE_HINT, "cannot write to the code of process %u: %s",
                       bootstrap->pid, g_strerror(errno));
    bootstrap->address = address;
    return TRUE;
}

guint64 es_bootstrap_install(EsBootstrap *bootstrap, const EsCallQueue *queue, GError **error)
{
    const EsPendingLayout *layout = &queue->layout->pending;
    if (layout->count) {
        bootstrap->settings->queue_count = queue->interpreter + layout->count;
        bootstrap->settings->queue_first = queue->interpreter + layout->first;
        bootstrap->settings->queue_capacity = (gint32)layout->capacity;
    }
    if (!place(bootstrap, queue->memory, error))
        return 0;
    es_bootstrap_renew(bootstrap, queue->memory);
    return bootstrap->address + sizeof *bootstrap->settings;
}

/* It reads the lease first, because another loader may have cancelled it. */
void es_bootstrap_renew(const EsBootstrap *bootstrap, int memory)
{
    gint64 lease, wanted = g_get_real_time() / 1000 + LEASE_MS;
    if (bootstrap->address && es_memory_read(memory, bootstrap->address, &lease, sizeof lease) &&
        lease < wanted - RENEWAL_MS)
        es_memory_write(memory, bootstrap->address, &wanted, sizeof wanted);
}

void es_bootstrap_cancel(const EsBootstrap *bootstrap, int memory)
{
    if (bootstrap->address)
        es_memory_write(memory, bootstrap->address, &(gint64){0}, sizeof(gint64));
}
