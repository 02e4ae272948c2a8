#include "recording/stack.h"

#include "base/pool.h"

#include <fnmatch.h>
#include <string.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

const char *const es_frame_kind_names[ES_FRAME_KIND_COUNT] = {
    [ES_FRAME_PYTHON] = "python", [ES_FRAME_NATIVE] = "native",   [ES_FRAME_JIT] = "jit",
    [ES_FRAME_KERNEL] = "kernel", [ES_FRAME_BUILTIN] = "builtin", [ES_FRAME_MARKER] = "marker",
};

typedef struct {
    EsFrame frame;
    const EsFrame *function; /* cached, because exports ask it of every frame in every stack */
    gsize holds;
} Interned;

static guint frame_hash(gconstpointer data)
{
    const EsFrame *frame = data;
    guint texts = g_direct_hash(frame->name) * 31 + g_direct_hash(frame->file);
    return (texts * 31 + frame->first_line) * 31 + frame->line;
}

static gboolean frame_equal(gconstpointer a, gconstpointer b)
{
    return es_frame_compare(a, b) == 0;
}

static GHashTable *all_frames;

__attribute__((constructor)) static void create_frames(void)
{
    all_frames = g_hash_table_new_full(frame_hash, frame_equal, g_free, NULL);
}

const EsFrame *es_frame_intern(const EsFrame *frame)
{
    Interned *known = g_hash_table_lookup(all_frames, frame);
    if (!known) {
        known = g_memdup2(&(Interned){*frame}, sizeof *known);
        g_hash_table_add(all_frames, known);
        es_pool_count(sizeof *known);
        es_text_hold(frame->name);
        es_text_hold(frame->file);
        es_text_hold(frame->image);
    }
    return &known->frame;
}

const EsFrame *es_frame_intern_if_room(const EsFrame *frame)
{
    if (es_pool_is_full() && !g_hash_table_contains(all_frames, frame))
        return es_marker_frame("[too many names]");
    return es_frame_intern(frame);
}

const EsFrame *es_frame_function(const EsFrame *frame)
{
    Interned *known = (Interned *)frame;
    if (!known->function) {
        EsFrame start = *frame;
        start.line = frame->first_line;
        if (frame->kind == ES_FRAME_JIT && *frame->file)
            start.kind = ES_FRAME_PYTHON;
        if (*frame->image) {
            start.file = es_intern("");
            start.line = start.first_line = 0;
        }
        known->function = es_frame_intern(&start);
        if (known->function != frame)
            es_frame_hold(known->function);
    }
    return known->function;
}

const EsFrame *es_frame_hold(const EsFrame *frame)
{
    ((Interned *)frame)->holds++;
    return frame;
}

void es_frame_release(const EsFrame *frame)
{
    if (frame)
        ((Interned *)frame)->holds--;
}

const EsFrame *es_marker_frame(const char *name)
{
    const char *none = es_intern("");
    return es_frame_intern(&(EsFrame){es_intern(name), none, none, .kind = ES_FRAME_MARKER});
}

gboolean es_frame_matches(const EsFrame *frame, const char *glob)
{
    if (!strchr(glob, ':'))
        return fnmatch(glob, frame->name, FNM_NOESCAPE) == 0;
    g_autofree char *qualified = g_strconcat(frame->file, ":", frame->name, NULL);
    g_autofree char *in_any_folder = g_strconcat("*/", glob, NULL);
    return fnmatch(glob, qualified, FNM_NOESCAPE) == 0 ||
           fnmatch(in_any_folder, qualified, FNM_NOESCAPE) == 0;
}

gboolean es_frame_is_selected(const EsFrame *frame, const char *const *globs)
{
    for (const char *const *glob = globs; glob && *glob; glob++)
        if (es_frame_matches(frame, *glob))
            return TRUE;
    return !globs;
}

EsSelector es_selector_new(const char *const *globs)
{
    return (EsSelector){globs, g_hash_table_new(NULL, NULL)};
}

gboolean es_selector_has(EsSelector *selector, const EsFrame *frame)
{
    gpointer verdict;
    if (!g_hash_table_lookup_extended(selector->verdicts, frame, NULL, &verdict)) {
        verdict = GINT_TO_POINTER(es_frame_is_selected(frame, selector->globs));
        g_hash_table_insert(selector->verdicts, (gpointer)frame, verdict);
    }
    return verdict != NULL;
}

void es_selector_clear(EsSelector *selector)
{
    g_hash_table_unref(selector->verdicts);
}

int es_frame_compare(const EsFrame *a, const EsFrame *b)
{
    if (a->name != b->name)
        return strcmp(a->name, b->name);
    if (a->file != b->file)
        return strcmp(a->file, b->file);
    if (a->image != b->image)
        return strcmp(a->image, b->image);
    if (a->first_line != b->first_line)
        return ORDER(a->first_line, b->first_line);
    return a->line != b->line ? ORDER(a->line, b->line) : ORDER(a->kind, b->kind);
}

EsStack *es_stack_copy(const EsStack *stack)
{
    EsStack *copy = g_malloc(sizeof *copy + stack->depth * sizeof(gpointer));
    const EsFrame **frames = (const EsFrame **)(copy + 1);
    for (guint i = 0; i < stack->depth; i++)
        frames[i] = es_frame_hold(stack->frames[i]);
    *copy = (EsStack){frames, stack->depth};
    return copy;
}

void es_stack_free(EsStack *stack)
{
    for (guint i = 0; stack && i < stack->depth; i++)
        ((Interned *)stack->frames[i])->holds--;
    g_free(stack);
}

guint es_stack_hash(const EsStack *stack)
{
    guint64 hash = 0;
    for (guint i = 0; i < stack->depth; i++)
        hash = (hash + (guintptr)stack->frames[i]) * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
    return (guint)(hash >> 32);
}

int es_stack_compare(const EsStack *a, const EsStack *b)
{
    for (guint i = 0; i < MIN(a->depth, b->depth); i++)
        if (a->frames[i] != b->frames[i])
            return es_frame_compare(a->frames[i], b->frames[i]);
    return ORDER(a->depth, b->depth);
}

static gboolean drop_unless_held(gpointer frame, gpointer same, gpointer unused)
{
    const Interned *known = frame;
    if (known->holds)
        return FALSE;
    es_text_release(known->frame.name);
    es_text_release(known->frame.file);
    es_text_release(known->frame.image);
    if (known->function != frame)
        es_frame_release(known->function);
    es_pool_count(-(gssize)sizeof *known);
    return TRUE;
}

void es_sweep(void)
{
    /* Dropping a frame releases its function's frame, which the same pass may already have kept. */
    for (int pass = 0; pass < 2; pass++)
        g_hash_table_foreach_remove(all_frames, drop_unless_held, NULL);
    es_pool_sweep();
}
