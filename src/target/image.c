#include "target/image.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/pool.h"
#include "evalsnoop/abi.h"
#include "target/cpython/version.h"
#include "target/elf/elf_file.h"

enum {
    MAX_REMEMBERED_FILES = 16384, /* a build host runs new programs without end */
    MAX_IDLE_IMAGES = 32,
};

static GHashTable *examined; /* a file's identity -> its image, or NULL */
static guint image_count;

static gboolean find_probes(EsImage *image, Elf *elf)
{
    GElf_Shdr section;
    struct evalsnoop_control control;
    if (!es_elf_section(elf, EVALSNOOP_SECTION, &section) ||
        !es_elf_read(image->fd, image->segments, section.sh_addr, &control,
                     offsetof(struct evalsnoop_control, attention)) ||
        memcmp(control.magic, EVALSNOOP_MAGIC, sizeof control.magic) != 0)
        return FALSE;
    image->control = section.sh_addr;
    image->probe_abi = control.abi;
    image->probe_features = control.features;
    image->runtime =
        es_text_intern(control.runtime, strnlen(control.runtime, sizeof control.runtime));
    return TRUE;
}

static gboolean find_cpython(EsImage *image, Elf *elf)
{
    GElf_Sym symbol;
    GElf_Shdr section;
    if (es_elf_section(elf, ".PyRuntime", &section))
        image->cpython_runtime = section.sh_addr;
    else if (!es_elf_symbol(elf, "_PyEval_EvalFrameDefault", &symbol) &&
             !es_elf_symbol(elf, "PyEval_EvalFrameEx", &symbol))
        return FALSE;
    if (es_elf_symbol(elf, "_PyRuntime", &symbol))
        image->cpython_runtime = symbol.st_value;
    guint32 version = image->cpython_version =
        es_cpython_version(image->fd, elf, image->cpython_runtime);
    g_autofree char *runtime = version ? g_strdup_printf("CPython %u.%u.%u", version >> 24,
                                                         version >> 16 & 0xff, version >> 8 & 0xff)
                                       : g_strdup("CPython");
    image->runtime = g_intern_string(runtime);
    return TRUE;
}

static EsImage *examine(int fd, const char *path)
{
    g_autoptr(Elf) elf = es_elf_open(fd);
    if (!elf)
        return NULL;
    g_autoptr(GArray) segments = es_elf_segments(elf);
    EsImage image = {.fd = fd, .segments = segments};
    gboolean is_cpython = find_cpython(&image, elf);
    if (!find_probes(&image, elf) && !is_cpython)
        return NULL;
    image.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    image.path = g_strdup(path);
    image.segments = g_steal_pointer(&segments);
    image_count++;
    return g_rc_box_dup(sizeof image, &image);
}

static gboolean is_no_image(gpointer identity, gpointer image, gpointer unused)
{
    return !image;
}

const EsImage *es_image_of(int fd, const char *path)
{
    g_autofree char *identity = es_file_identity(fd);
    if (!identity)
        return NULL;
    if (!examined)
        examined = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (g_hash_table_size(examined) > MAX_REMEMBERED_FILES)
        g_hash_table_foreach_remove(examined, is_no_image, NULL);
    gpointer image;
    if (!g_hash_table_lookup_extended(examined, identity, NULL, &image)) {
        image = examine(fd, path);
        g_hash_table_insert(examined, g_steal_pointer(&identity), image);
    }
    return image;
}

/* The verbs and options that use these features. */
static char *uses_of(guint64 features)
{
    static const struct {
        guint64 feature;
        const char *words;
    } uses[] = {
        {EVALSNOOP_FEATURE_OPCODES, "opcodes"},
        {EVALSNOOP_FEATURE_ALLOCS, "allocs"},
        {EVALSNOOP_FEATURE_ALLOC_STACKS, "allocs --stacks"},
        {EVALSNOOP_FEATURE_LIVE, "allocs --live"},
        {EVALSNOOP_FEATURE_CALLS, "calls"},
        {EVALSNOOP_FEATURE_TRACE, "trace"},
        {EVALSNOOP_FEATURE_TRACE_LINES, "trace --event lines"},
        {EVALSNOOP_FEATURE_TRACE_EXCEPTIONS, "trace --event exceptions"},
        {EVALSNOOP_FEATURE_TRACE_C_CALLS, "trace --event c-calls"},
        {EVALSNOOP_FEATURE_TRACE_USAGE, "trace with cpu-mem-usage"},
        {EVALSNOOP_FEATURE_LINES, "lines"},
        {EVALSNOOP_FEATURE_GC, "gc"},
        {EVALSNOOP_FEATURE_GIL, "gil"},
        {EVALSNOOP_FEATURE_PROFILE, "profile"},
    };
    GString *list = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(uses); i++)
        if (features & uses[i].feature)
            g_string_append_printf(list, "%s`%s`", list->len ? ", " : "", uses[i].words);
    return g_string_free(list->len ? list : g_string_append(list, "nothing"), FALSE);
}

static gboolean refuse_features(const EsImage *image, guint64 missing, GError **error)
{
    g_autofree char *lacked = uses_of(missing);
    g_autofree char *offered =
        uses_of(image->probe_features | (image->cpython_runtime ? EVALSNOOP_FEATURE_PROFILE : 0));
    g_autofree char *hint = g_strconcat("it offers ", offered, NULL);
    return es_fail(error, hint, "%s (%s) has no probes for %s", image->path, image->runtime,
                   lacked);
}

gpointer es_image_ref(const EsImage *image)
{
    return g_rc_box_acquire((gpointer)image);
}

static void image_clear(gpointer data)
{
    EsImage *image = data;
    g_dataset_destroy(image);
    g_free(image->path);
    g_array_unref(image->segments);
}

void es_image_unref(gpointer image)
{
    g_rc_box_release_full(image, image_clear);
}

gboolean es_image_is_retired(const EsImage *image)
{
    return image->fd < 0;
}

static gboolean retire_if_idle(gpointer identity, gpointer data, gpointer in_use)
{
    EsImage *image = data;
    if (!image)
        return FALSE;
    gboolean was_idle = image->was_idle;
    image->was_idle = !g_hash_table_contains(in_use, image);
    if (!was_idle || !image->was_idle)
        return FALSE;
    close(g_steal_fd(&image->fd));
    es_image_unref(image);
    image_count--;
    return TRUE;
}

void es_images_retire(GHashTable *in_use)
{
    if (image_count > g_hash_table_size(in_use) + MAX_IDLE_IMAGES)
        g_hash_table_foreach_remove(examined, retire_if_idle, in_use);
}

gboolean es_image_check_probes(const EsImage *image, guint64 features, GError **error)
{
    if (!image->control)
        return es_fail(error,
                       "run the program on a probed interpreter: `make cpython-3.13`, "
                       "`make cpython-3.11` or the installed `evalsnoop-build` builds one. "
                       "`evalsnoop profile` samples a stock one as it is",
                       "%s is a stock %s, with no evalsnoop probes", image->path, image->runtime);
    if (image->probe_abi != EVALSNOOP_ABI)
        return es_fail(error, "use the evalsnoop that built it, or rebuild it with this one",
                       "%s (%s) has probe ABI %u, and this evalsnoop knows ABI %d", image->path,
                       image->runtime, image->probe_abi, EVALSNOOP_ABI);
    if (features & ~image->probe_features)
        return refuse_features(image, features & ~image->probe_features, error);
    return TRUE;
}
