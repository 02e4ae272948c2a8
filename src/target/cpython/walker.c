#include "target/cpython/walker.h"

#include <string.h>

#include "base/pool.h"
#include "bpf/walk_builtins.h"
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

static void scan_site(EsWalker *walker, struct es_builtin_search *search,
                      const struct es_caller *caller)
{
    struct es_walk *walk = &walker->walk;
    es_scan_begin(&walker->layout->walk, walker->layout->calls, walk, search, caller);
    for (guint i = 0; es_scan_clear(search, i); i++)
        continue;
    for (guint i = 0; i < ES_MAX_SCANNED_UNITS && es_scan_handlers(walk, search); i++)
        continue;
    search->number = 0;
    while (es_scan_instruction(walker->layout->calls, walk, search))
        continue;
}

void es_walker_find_builtins(EsWalker *walker, struct es_stack_record *stack, EsBuiltinHandler saw,
                             void *context)
{
    const struct es_call_layout *calls = walker->layout->calls;
    struct es_walk *walk = &walker->walk;
    g_autofree struct es_builtin_search *search = g_new0(struct es_builtin_search, 1);
    guint count = walk->jit == ES_JIT_NO ? MIN(walk->caller_count, calls->most_callers) : 0;
    stack->builtin_count = 0;
    for (guint i = 0; i < count && stack->builtin_count < ES_MAX_BUILTINS; i++) {
        const struct es_caller *caller = &walk->callers[i];
        if (!es_is_at_call(calls, walk, search, caller))
            continue;
        scan_site(walker, search, caller);
        if (es_builtin_find(&walker->layout->walk, calls, walk, search, caller))
            saw(walker, es_add_builtin(stack, walk, &search->found, caller), &search->found,
                context);
    }
}

guint64 es_walker_first_root(EsWalker *walker)
{
    struct es_layout layout = walker->layout->walk;
    layout.thread_bound_mask = 0;
    struct es_walk *walk = &walker->walk;
    __u64 second, root = 0;
    es_walk_resume(&layout, walk, 0);
    if (!es_walk_word(walk, &second, walk->interpreter + layout.interpreter_next) || !second)
        return 0;
    g_autofree struct es_walked_frame *frames = g_new0(struct es_walked_frame, ES_MAX_DEPTH);
    /* The list of interpreters has the newest first. */
    for (guint i = 0; i < ES_MAX_THREAD_STEPS && walk->outcome == ES_WALK_NO_THREAD; i++) {
        if (es_walk_find_thread(&layout, walk) || walk->outcome != ES_WALK_CUT)
            continue;
        while (walk->steps < ES_MAX_FRAME_STEPS && es_walk_frame(&layout, walk, frames))
            continue;
        root = walk->root_frame;
        es_walk_rewind(walk);
        walk->thread = 0;
        walk->outcome = ES_WALK_NO_THREAD;
    }
    return root;
}

void es_walker_run_shadow(EsWalker *walker, guint64 token, struct es_walked_frame *frames)
{
    if (es_shadow_begin(&walker->walk, token))
        for (guint i = 0; i < ES_MAX_FRAME_STEPS && es_shadow_frame(&walker->walk, frames); i++)
            continue;
}

gboolean es_walker_take_frame(EsWalker *walker, const guint8 bytes[ES_FRAME_BYTES],
                              struct es_walked_frame *frame)
{
    es_walk_rewind(&walker->walk);
    memcpy(walker->walk.copy, bytes, ES_FRAME_BYTES);
    return es_walk_report(&walker->layout->walk, &walker->walk, frame);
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
    return es_intern_if_room(text->str, text->len);
}

static GBytes *read_span(EsWalker *walker, struct es_span span, gsize limit)
{
    gsize size = MIN(span.size, limit);
    g_autofree guint8 *bytes = g_malloc(size + 1);
    if (!span.width || !es_walk_read(&walker->walk, bytes, size, span.address))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

static const char *read_text(EsWalker *walker, struct es_span span, gboolean *cut)
{
    g_autoptr(GBytes) bytes = read_span(walker, span, MAX_TEXT_BYTES);
    if (!bytes)
        return NULL;
    if (cut && span.size > MAX_TEXT_BYTES)
        *cut = TRUE;
    return es_text_decode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), span.width);
}

const char *es_walker_text(EsWalker *walker, guint64 object, gboolean *cut)
{
    return read_text(walker, es_walk_text(&walker->layout->walk, &walker->walk, object), cut);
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

/* The rule is that of name_generated() in probes/cpython/adapter.c, which gives its reasons. */
void es_code_rename(EsCode *code, const char *const texts[ES_FUNCTION_TEXTS])
{
    static const char dataclass[] = "__create_fn__.";
    const char *name = texts[ES_FUNCTION_OWN_NAME], *caller = texts[ES_FUNCTION_CALLERS_NAME];
    if (!name || !code->name || !code->file || code->file[0] != '<' ||
        (strstr(code->name, "<locals>") && !g_str_has_prefix(code->name, dataclass)))
        return;
    if (g_str_has_prefix(name, dataclass) && caller && g_str_has_suffix(caller, strrchr(name, '.')))
        name = caller;
    if (name == code->name)
        return;
    code->name = name;
    if (texts[ES_FUNCTION_MODULE] && g_str_has_prefix(code->file, "<string>")) {
        g_autofree char *file = g_strdup_printf("<generated in %s>", texts[ES_FUNCTION_MODULE]);
        code->file = es_intern_if_room(file, strlen(file));
    }
}

void es_walker_rename_code(EsWalker *walker, EsCode *code)
{
    const struct es_layout *layout = &walker->layout->walk;
    if (!layout->function_name || !code->file || code->file[0] != '<')
        return;
    const char *texts[ES_FUNCTION_TEXTS];
    for (int which = 0; which < ES_FUNCTION_TEXTS; which++)
        texts[which] = read_text(walker, es_walk_function_text(layout, &walker->walk, which), NULL);
    es_code_rename(code, texts);
}
