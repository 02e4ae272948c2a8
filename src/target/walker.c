#include "target/walker.h"

#include <string.h>

#include "base/text.h"
#include "bpf/walk_shadow.h"

enum {
    MAX_TEXT_BYTES = 16384,
    MAX_LINES_BYTES = 16 << 20,
};

ES_STEP bool es_walk_read(struct es_walk *walk, void *into, __u32 size, __u64 address)
{
    const EsWalker *walker = (const EsWalker *)walk;
    if (walker->read(walker->source, address, into, size))
        return true;
    memset(into, 0, size); /* as the kernel's helper does */
    return false;
}

void es_walker_run(EsWalker *walker, struct es_walked_frame *frames, EsCodeHandler saw_code,
                   void *context)
{
    const struct es_layout *layout = &walker->layout->walk;
    struct es_walk *walk = &walker->walk;
    if (!es_walk_resume(layout, walk, walk->thread))
        for (guint i = 0; i < ES_MAX_THREAD_STEPS && es_walk_find_thread(layout, walk); i++)
            continue;
    if (walk->outcome != ES_WALK_CUT)
        return;
    for (guint i = 0; i < ES_MAX_FRAME_STEPS && es_walk_frame(layout, walk, frames); i++)
        if (walk->code)
            saw_code(walker, context);
}

void es_walker_run_shadow(EsWalker *walker, guint64 token, struct es_walked_frame *frames)
{
    if (es_shadow_begin(&walker->walk, token))
        for (guint i = 0; i < ES_MAX_FRAME_STEPS && es_shadow_frame(&walker->walk, frames); i++)
            continue;
}

gboolean es_walker_revisit(EsWalker *walker, guint64 address, guint64 header)
{
    const struct es_layout *layout = &walker->layout->walk;
    return es_walk_load_code(layout, &walker->walk, address) &&
           es_walk_code_header(layout, &walker->walk) == header;
}

const char *es_text_decode(const guint8 *characters, gsize size, guint width)
{
    g_autoptr(GString) text = g_string_sized_new(size);
    for (gsize at = 0; at + width <= size; at += width) {
        gunichar c = 0;
        memcpy(&c, characters + at, width);
        if (c >= 0xdc80 && c <= 0xdcff) /* how Python keeps a byte that it could not decode */
            g_string_append_printf(text, "\\x%02x", c & 0xff);
        else if (g_unichar_validate(c))
            g_string_append_unichar(text, c);
        else
            g_string_append_printf(text, "\\u%04x", c);
    }
    return es_name_intern(text->str, text->len);
}

static GBytes *read_span(EsWalker *walker, struct es_span span, gsize limit)
{
    gsize size = MIN(span.size, limit);
    g_autofree guint8 *bytes = g_malloc(size + 1);
    if (!span.width || !es_walk_read(&walker->walk, bytes, size, span.address))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

const char *es_walker_text(EsWalker *walker, guint64 object, gboolean *cut)
{
    struct es_span span = es_walk_text(&walker->layout->walk, &walker->walk, object);
    g_autoptr(GBytes) bytes = read_span(walker, span, MAX_TEXT_BYTES);
    if (!bytes)
        return NULL;
    if (cut && span.size > MAX_TEXT_BYTES)
        *cut = TRUE;
    return es_text_decode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), span.width);
}

gboolean es_walker_text_is(EsWalker *walker, guint64 object, const char *ascii)
{
    struct es_span span = es_walk_text(&walker->layout->walk, &walker->walk, object);
    if (span.width != 1 || span.size != strlen(ascii))
        return FALSE;
    g_autoptr(GBytes) bytes = read_span(walker, span, span.size);
    return bytes && memcmp(g_bytes_get_data(bytes, NULL), ascii, span.size) == 0;
}

void es_walker_read_code(EsWalker *walker, EsCode *code)
{
    const struct es_layout *layout = &walker->layout->walk;
    const __u8 *copy = walker->walk.code_copy;
    gboolean cut = FALSE;
    const char *name = es_walker_text(walker, ES_WORD(copy, layout->code_name), &cut);
    const char *file = es_walker_text(walker, ES_WORD(copy, layout->code_file), &cut);
    if (name && file)
        *code = (EsCode){name, file, ES_INT(copy, layout->code_first_line), code->lines, cut};
    struct es_span span = es_walk_bytes(layout, &walker->walk, ES_WORD(copy, layout->code_lines));
    GBytes *lines = read_span(walker, span, MAX_LINES_BYTES);
    if (lines) {
        g_bytes_unref(code->lines);
        code->lines = lines;
    }
}
