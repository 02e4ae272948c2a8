#include "target/cpython/heap/frames.h"

#include <string.h>

#include "target/cpython/lines.h"

enum {
    MAX_CODES = 1 << 16,
    MAX_TABLE_BYTES = 64 << 20,
    CODE_EFFORT = 256,
};

typedef struct {
    guint64 id;
    EsCode code;
} KnownCode;

/* A position in the code object at some address. */
typedef struct {
    guint64 code, position;
    const EsFrame *frame;
} Site;

struct EsFrameNames {
    EsHeap *heap;
    GHashTable *codes; /* &id -> KnownCode */
    GHashTable *sites;
    gsize table_bytes;
};

gboolean es_frame_copy(EsHeap *heap, guint64 address, EsFrameCopy *copy)
{
    const struct es_layout *layout = heap->walk;
    *copy = (EsFrameCopy){address};
    if (!es_heap_read(heap, address, copy->bytes, layout->frame_bytes))
        return FALSE;
    copy->code = es_frame_word(copy, layout->frame_code) & ~(guint64)layout->frame_code_tags;
    copy->position = es_frame_word(copy, layout->frame_position);
    if (layout->position_scale)
        copy->position = (guint32)copy->position;
    return TRUE;
}

guint64 es_frame_word(const EsFrameCopy *copy, guint offset)
{
    guint64 word;
    memcpy(&word, copy->bytes + offset, sizeof word);
    return word;
}

static void known_free(gpointer data)
{
    KnownCode *known = data;
    es_text_release(known->code.name);
    es_text_release(known->code.file);
    g_bytes_unref(known->code.lines);
    g_free(known);
}

static guint site_hash(gconstpointer data)
{
    const Site *site = data;
    return (guint)(site->code >> 4) * 31 + (guint)site->position;
}

static gboolean site_equal(gconstpointer a, gconstpointer b)
{
    const Site *x = a, *y = b;
    return x->code == y->code && x->position == y->position;
}

static void site_free(gpointer site)
{
    es_frame_release(((Site *)site)->frame);
    g_free(site);
}

EsFrameNames *es_frame_names_new(EsHeap *heap)
{
    EsFrameNames names = {heap,
                          g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, known_free),
                          g_hash_table_new_full(site_hash, site_equal, site_free, NULL)};
    return g_memdup2(&names, sizeof names);
}

void es_frame_names_free(EsFrameNames *names)
{
    g_hash_table_unref(names->sites);
    g_hash_table_unref(names->codes);
    g_free(names);
}

void es_frame_names_refresh(EsFrameNames *names)
{
    g_hash_table_remove_all(names->sites);
}

/* Keeps the walker's current code object. NULL if it cannot be read. */
static const EsCode *learn_code(EsFrameNames *names)
{
    EsWalker *walker = &names->heap->walker;
    EsCode code = {NULL};
    es_walker_read_code(walker, &code);
    es_walker_rename_code(walker, &code);
    if (!code.name || !code.file || !code.lines) {
        g_bytes_unref(code.lines);
        return NULL;
    }
    if (g_hash_table_size(names->codes) == MAX_CODES || names->table_bytes > MAX_TABLE_BYTES) {
        g_hash_table_remove_all(names->codes);
        names->table_bytes = 0;
    }
    names->table_bytes += g_bytes_get_size(code.lines);
    es_text_hold(code.name);
    es_text_hold(code.file);
    KnownCode *known = g_memdup2(&(KnownCode){walker->walk.code_id, code}, sizeof *known);
    g_hash_table_replace(names->codes, &known->id, known);
    return &known->code;
}

static const EsFrame *frame_at(EsHeap *heap, const EsCode *code, gint32 position)
{
    gsize size;
    const guint8 *table = g_bytes_get_data(code->lines, &size);
    es_heap_spend(heap, size / 8);
    guint32 line = es_line_at(heap->walk->line_format, table ? table : (const guint8 *)"", size,
                              code->first_line, position);
    return es_frame_intern_if_room(
        &(EsFrame){code->name, code->file, es_intern(""), line, code->first_line, ES_FRAME_PYTHON});
}

EsNaming es_frame_name(EsFrameNames *names, const EsFrameCopy *copy, const EsFrame **frame)
{
    Site site = {copy->code, copy->position};
    const Site *seen = g_hash_table_lookup(names->sites, &site);
    *frame = seen ? seen->frame : NULL;
    if (seen)
        return ES_NAMING_KNOWN;
    EsHeap *heap = names->heap;
    struct es_walked_frame walked;
    if (!es_heap_spend(heap, CODE_EFFORT) ||
        !es_walker_take_frame(&heap->walker, copy->bytes, &walked))
        return ES_NAMING_FAILED;
    if (!heap->walker.walk.depth)
        return ES_NAMING_KNOWN;
    const KnownCode *known = g_hash_table_lookup(names->codes, &walked.code);
    const EsCode *code = known ? &known->code : learn_code(names);
    if (!code)
        return ES_NAMING_FAILED;
    *frame = site.frame = es_frame_hold(frame_at(heap, code, walked.position));
    g_hash_table_add(names->sites, g_memdup2(&site, sizeof site));
    return known ? ES_NAMING_KNOWN : ES_NAMING_NEW;
}
