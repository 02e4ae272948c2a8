/* layouts.inc has one row of offsets for each minor version, derived from CPython's headers. From
 * 3.13 on an interpreter also publishes many of its offsets in _Py_DebugOffsets. Those override the
 * row's, because they can differ between builds of one version. */
#include "target/cpython/layout.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/pool.h"
#include "target/cpython/version.h"

enum {
    FIELDS = sizeof(struct es_layout) / sizeof(__u32),
    MAX_OFFSET = 1 << 20,
    RELEASE_CANDIDATE = 0xc0, /* layouts are frozen from then on */
};

typedef struct {
    guint minor;
    gboolean free_threaded;
    struct es_layout walk;
    EsObjectLayout objects;
    EsPendingLayout pending;
    struct es_layout published; /* where in _Py_DebugOffsets the interpreter gives each field */
    const char *opcodes;        /* names in order; a number says where the next one belongs */
    struct es_gil_layout gil, published_gil;
} Row;

static const Row rows[] = {
#include "target/cpython/layouts.inc"
};

static const struct {
    guint minor;
    gboolean free_threaded;
    struct es_call_layout calls;
} call_rows[] = {
#include "target/cpython/call_layouts.inc"
};

G_STATIC_ASSERT(G_N_ELEMENTS(call_rows) == G_N_ELEMENTS(rows));

static const Row *find_row(guint32 version, gboolean free_threaded)
{
    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++)
        if (version >> 16 == (3 << 8 | rows[i].minor) && (version & 0xff) >= RELEASE_CANDIDATE &&
            rows[i].free_threaded == free_threaded)
            return &rows[i];
    return NULL;
}

static gboolean read_published(const EsImage *image, const Row *row, struct es_layout *layout)
{
    __u32 entries[FIELDS], fields[FIELDS];
    memcpy(entries, &row->published, sizeof entries);
    memcpy(fields, layout, sizeof fields);
    for (guint i = 0; i < FIELDS; i++) {
        guint64 offset = fields[i];
        if (entries[i] &&
            (!es_elf_read(image->fd, image->segments, image->cpython_runtime + entries[i], &offset,
                          sizeof offset) ||
             offset > MAX_OFFSET))
            return FALSE;
        fields[i] = offset;
    }
    memcpy(layout, fields, sizeof fields);
    /* The other fields are from the headers, and hold only if code objects are as those say. */
    return layout->code_bytecode == row->walk.code_bytecode;
}

static gboolean place_gil(const EsImage *image, const Row *row, EsLayout *layout)
{
    guint32 entry = row->published_gil.interpreter_gil;
    guint64 offset = row->gil.interpreter_gil;
    if (entry && !es_elf_read(image->fd, image->segments, image->cpython_runtime + entry, &offset,
                              sizeof offset))
        return FALSE;
    layout->gil = row->gil;
    layout->gil.interpreter_gil = offset;
    return offset <= MAX_OFFSET;
}

/* Raises `bytes` until a copy of that size includes the word at each offset. FALSE if too large. */
static gboolean cover(__u32 *bytes, gsize count, const __u32 *offsets)
{
    for (gsize i = 0; i < count; i++)
        *bytes = MAX(*bytes, offsets[i] + 8);
    return *bytes < ES_COPY_BYTES;
}

#define COVER(bytes, ...) \
    cover(bytes, sizeof((__u32[]){__VA_ARGS__}) / sizeof(__u32), (__u32[]){__VA_ARGS__})

static gboolean size_copies(struct es_layout *l)
{
    return COVER(&l->thread_bytes, l->thread_previous, l->thread_next, l->thread_interpreter,
                 l->thread_id, l->thread_status, l->thread_frame) &&
           COVER(&l->frame_bytes, l->frame_previous, l->frame_code, l->frame_function,
                 l->frame_position, l->frame_owner & ~7U, l->frame_is_entry & ~7U,
                 l->frame_copy_index) &&
           l->frame_bytes <= ES_FRAME_BYTES &&
           COVER(&l->code_bytes, l->object_type, l->code_name, l->code_file, l->code_lines,
                 l->code_first_line, l->code_version, l->code_first_traceable, l->code_copies,
                 l->code_executors, l->position_scale ? l->code_bytecode : 0);
}

static void name_opcodes(const char *list, const char **names)
{
    g_auto(GStrv) words = g_strsplit(list, " ", 0);
    guint number = 0;
    for (char **word = words; *word && **word; word++) {
        if (g_ascii_isdigit(**word))
            number = strtoul(*word, NULL, 10);
        /* In some versions, a frame that is in a call points at the inline cache after it. */
        else if (number < ES_NO_OPCODE)
            names[number++] = es_constant(strcmp(*word, "CACHE") ? *word : "[call or return]");
    }
    for (number = 0; number < ES_NO_OPCODE; number++) {
        g_autofree char *unknown = g_strdup_printf("<%u>", number);
        names[number] = names[number] ? names[number] : es_constant(unknown);
    }
    names[ES_NO_OPCODE] = es_intern("");
}

static const EsLayout *intern(const EsLayout *layout)
{
    static GSList *known;
    for (GSList *at = known; at; at = at->next) {
        const EsLayout *other = at->data;
        if (memcmp(&other->walk, &layout->walk, sizeof layout->walk) == 0 &&
            memcmp(&other->gil, &layout->gil, sizeof layout->gil) == 0 &&
            memcmp(other->opcodes, layout->opcodes, sizeof layout->opcodes) == 0)
            return other;
    }
    known = g_slist_prepend(known, g_memdup2(layout, sizeof *layout));
    return known->data;
}

static gboolean derive(const EsImage *image, EsLayout *layout, GError **error)
{
    EsDebugHeader header;
    gboolean publishes =
        es_cpython_debug_header(image->fd, image->segments, image->cpython_runtime, &header);
    gboolean free_threaded = publishes && header.free_threaded;
    gboolean early = image->cpython_version && (image->cpython_version & 0xff) < RELEASE_CANDIDATE;
    const Row *row = find_row(image->cpython_version, free_threaded);
    if (!row || !image->cpython_runtime)
        return es_fail(error, NULL, "%s is %s%s%s%s, whose frames are unknown", image->path,
                       early ? "a pre-release of " : "", free_threaded ? "free-threaded " : "",
                       image->runtime,
                       strcmp(image->runtime, "CPython") ? "" : " of an unknown version");
    *layout =
        (EsLayout){row->walk, row->objects, row->pending, .calls = &call_rows[row - rows].calls};
    if ((row->published.runtime_interpreters && !publishes) ||
        !read_published(image, row, &layout->walk) || !size_copies(&layout->walk) ||
        !place_gil(image, row, layout))
        return es_fail(error, NULL, "%s describes its frames in a way that does not fit %s",
                       image->path, image->runtime);
    /* These lie beside the list of interpreters, and move with it if the table before them grows.
     */
    guint32 shift = layout->walk.runtime_interpreters - row->walk.runtime_interpreters;
    layout->pending.runtime_initialized += shift;
    layout->pending.runtime_finalizing += shift;
    layout->pending.runtime_main += shift;
    layout->gil.runtime_initialized += shift;
    name_opcodes(row->opcodes, layout->opcodes);
    return TRUE;
}

const EsLayout *es_layout_of(const EsImage *image, GError **error)
{
    const EsLayout *layout = g_dataset_get_data(image, "layout");
    EsLayout derived;
    if (!layout && derive(image, &derived, error))
        g_dataset_set_data(image, "layout", (gpointer)(layout = intern(&derived)));
    return layout;
}
