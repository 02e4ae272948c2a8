/* layouts.inc has a row for each minor version. As in cpython/layout.c, the offsets that an
 * interpreter publishes override the row's. */
#include "target/cpython/heap/layout.h"

#include <string.h>

#include "base/error.h"
#include "base/fd.h"
#include "target/cpython/version.h"

enum {
    FIELDS = sizeof(EsHeapLayout) / sizeof(gint32),
    MAX_OFFSET = 1 << 20,
};

typedef struct {
    guint minor;
    gboolean free_threaded;
    EsHeapLayout offsets;
    EsHeapLayout published; /* where in _Py_DebugOffsets the interpreter gives each field */
} Row;

static const Row rows[] = {
#include "target/cpython/heap/layouts.inc"
};

static gboolean read_published(const EsImage *image, const Row *row, EsHeapLayout *layout)
{
    gint32 entries[FIELDS], fields[FIELDS];
    memcpy(entries, &row->published, sizeof entries);
    memcpy(fields, &row->offsets, sizeof fields);
    for (guint i = 0; i < FIELDS; i++) {
        guint64 offset;
        if (!entries[i])
            continue;
        if (!es_elf_read(image->fd, image->segments, image->cpython_runtime + entries[i], &offset,
                         sizeof offset) ||
            offset > MAX_OFFSET)
            return FALSE;
        fields[i] = (gint32)offset;
    }
    memcpy(layout, fields, sizeof fields);
    /* This lies after the public part of the state, which has grown between releases of 3.13. */
    if (layout->thread_loop)
        layout->thread_loop += layout->thread_bytes - row->offsets.thread_bytes;
    return TRUE;
}

gboolean es_heap_layout_of(const EsImage *image, EsHeapLayout *layout, GError **error)
{
    EsDebugHeader header;
    gboolean free_threaded =
        es_cpython_debug_header(image->fd, image->segments, image->cpython_runtime, &header) &&
        header.free_threaded;
    for (const Row *row = rows; row < rows + G_N_ELEMENTS(rows); row++)
        if (row->minor == (image->cpython_version >> 16 & 0xff) &&
            row->free_threaded == free_threaded && read_published(image, row, layout))
            return TRUE;
    return es_fail(error, NULL, "%s describes its objects in a way that does not fit %s",
                   image->path, image->runtime);
}

gboolean es_heap_layout_fit_asyncio(EsHeapLayout *layout, guint64 future_bytes, guint64 task_bytes)
{
    for (const Row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        if ((guint64)row->offsets.future_bytes == future_bytes &&
            (guint64)row->offsets.task_bytes == task_bytes) {
            gsize start = offsetof(EsHeapLayout, future_bytes);
            memcpy((char *)layout + start, (const char *)&row->offsets + start,
                   sizeof *layout - start);
            return TRUE;
        }
    }
    return FALSE;
}

static gboolean read_section(int fd, const EsHeapLayout *layout, EsAsyncioOffsets *offsets)
{
    g_autoptr(Elf) elf = fd < 0 ? NULL : es_elf_open(fd);
    GElf_Shdr section;
    if (!elf || !es_elf_section(elf, ".AsyncioDebug", &section) ||
        section.sh_size < sizeof *offsets)
        return FALSE;
    g_autoptr(GArray) segments = es_elf_segments(elf);
    return es_elf_read(fd, segments, section.sh_addr, offsets, sizeof *offsets) &&
           offsets->task_bytes == (guint64)layout->task_bytes &&
           offsets->task_name == (guint64)layout->task_name &&
           offsets->task_coroutine == (guint64)layout->task_coroutine;
}

gboolean es_asyncio_offsets_of(guint pid, const EsImage *image, const EsHeapLayout *layout,
                               EsAsyncioOffsets *offsets)
{
    if (read_section(image->fd, layout, offsets))
        return TRUE;
    g_autoptr(GArray) mappings = es_proc_mappings(pid, NULL);
    for (guint i = 0; mappings && i < mappings->len; i++) {
        const EsMapping *mapping = &g_array_index(mappings, EsMapping, i);
        if (!mapping->executable || !strstr(mapping->path, "/_asyncio."))
            continue;
        g_auto(EsFd) fd = es_proc_open_mapped(pid, mapping);
        if (read_section(fd, layout, offsets))
            return TRUE;
    }
    return FALSE;
}
