#include "target/image.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/pool.h"
#include "evalsnoop/abi.h"
#include "target/cpython/version.h"
#include "target/elf/elf_file.h"
#include "target/pypy/version.h"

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
    image->probes.control = section.sh_addr;
    image->probes.abi = control.abi;
    image->probes.features = control.features;
    image->runtime =
        es_intern_for_ever(control.runtime, strnlen(control.runtime, sizeof control.runtime));
    image->is_agent = strcmp(image->runtime, EVALSNOOP_AGENT_RUNTIME) == 0;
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
    image->runtime = es_constant(runtime);
    return TRUE;
}

static gboolean find_pypy(EsImage *image, Elf *elf)
{
    g_autofree char *runtime = es_pypy_runtime(image->fd, elf);
    image->runtime = runtime ? es_intern_for_ever(runtime, strlen(runtime)) : NULL;
    image->is_pypy = runtime != NULL;
    return image->is_pypy;
}

static EsImage *examine(int fd, const char *path)
{
    g_autoptr(Elf) elf = es_elf_open(fd);
    if (!elf)
        return NULL;
    g_autoptr(GArray) segments = es_elf_segments(elf);
    EsImage image = {.fd = fd, .segments = segments};
    gboolean is_cpython = find_cpython(&image, elf);
    if (!find_probes(&image, elf) && !is_cpython && !find_pypy(&image, elf))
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
