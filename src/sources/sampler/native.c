/* Each call from C into the interpreter runs a group of Python frames. From 3.11 the interpreter
 * keeps a record of that call on the C stack, and the walker reports its address as the group's
 * anchor, so the two stacks merge by address and need no symbols. Before that, each group is one
 * frame, and is paired with a call of the evaluation function. */
#include "sources/sampler/native.h"

#include "base/pool.h"

#include <string.h>

static const EsFrame *new_frame(EsFrameKind kind, const char *name, const char *image,
                                const EsLocation *location)
{
    const char *none = es_intern("");
    return es_frame_intern_if_room(&(EsFrame){
        .name = name ? name : es_constant("[unknown]"),
        .file = location ? location->file : none,
        .image = image ? image : none,
        .line = location ? location->line : 0,
        .kind = kind,
    });
}

/* Code with no symbol is known by its file and the start of its function. */
static const EsFrame *native_frame(const EsCodeAt *code)
{
    const EsLocation *location = &code->location;
    if (!code->image)
        return new_frame(ES_FRAME_JIT,
                         location->symbol ? location->symbol : es_constant(ES_JIT_CODE), NULL,
                         location);
    if (location->symbol || !location->function)
        return new_frame(ES_FRAME_NATIVE, location->symbol, code->image, location);
    g_autofree char *file = g_path_get_basename(code->image);
    g_autofree char *name =
        g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", file, location->function);
    return new_frame(ES_FRAME_NATIVE, es_intern_if_room(name, strlen(name)), code->image, location);
}

static gboolean is_tracing_itself(const char *name)
{
    return !name || g_str_has_prefix(name, "bpf_") || g_str_has_prefix(name, "__bpf_") ||
           g_str_has_prefix(name, "__traceiter_");
}

void es_add_kernel_frames(GPtrArray *stack, EsSymbols *kernel,
                          const struct es_machine_record *machine)
{
    for (guint i = 0; i < machine->kernel_depth; i++) {
        const char *name = es_symbols_find(kernel, machine->kernel[i] - (i > 0));
        if (stack->len || !is_tracing_itself(name))
            g_ptr_array_add(
                stack, (gpointer)new_frame(ES_FRAME_KERNEL, name, es_constant("[kernel]"), NULL));
    }
}

static gboolean is_evaluation(const EsNativeFrame *frame)
{
    const char *name = frame->code.location.symbol;
    return name && g_str_has_prefix(name, ES_EVALUATION_FUNCTION);
}

/* The innermost call of the evaluation function may not have linked its frame yet. */
static guint count_spare_evaluations(const GArray *natives, const struct es_stack_record *record)
{
    guint count = 0;
    for (guint i = 0; i < natives->len; i++)
        count += is_evaluation(&g_array_index(natives, EsNativeFrame, i));
    return record->cut || count < record->depth ? 0 : count - record->depth;
}

/* Where the group that begins at `first` ends: at its outermost frame. */
static guint end_of_group(const struct es_stack_record *record, guint first)
{
    while (first + 1 < record->depth && !record->frames[first].anchor)
        first++;
    return first;
}

static gboolean runs_group(const EsNativeFrame *native, guint32 anchor, guint *spare)
{
    if (anchor > ES_ANCHOR_UNKNOWN)
        return native->end && (gint32)(anchor - (guint32)native->end) < 0;
    if (!is_evaluation(native))
        return FALSE;
    return *spare ? (--*spare, FALSE) : TRUE;
}

gboolean es_add_mixed_frames(GPtrArray *stack, const EsUnwound *unwound,
                             const EsFrame *const *python)
{
    const struct es_stack_record *record = unwound->record;
    const GArray *natives = unwound->natives;
    gboolean whole = unwound->is_whole;
    guint spare = whole ? count_spare_evaluations(natives, record) : 0;
    guint next = 0, last = end_of_group(record, 0);
    for (guint i = 0; i < natives->len; i++) {
        const EsNativeFrame *native = &g_array_index(natives, EsNativeFrame, i);
        if (next == record->depth || !runs_group(native, record->frames[last].anchor, &spare)) {
            g_ptr_array_add(stack, (gpointer)native_frame(&native->code));
            continue;
        }
        while (next <= last)
            g_ptr_array_add(stack, (gpointer)python[next++]);
        if (next == record->depth && record->cut)
            return TRUE;
        last = end_of_group(record, next);
    }
    whole &= next == record->depth;
    if (!whole)
        g_ptr_array_add(stack, (gpointer)es_marker_frame("[native frames cut]"));
    while (next < record->depth)
        g_ptr_array_add(stack, (gpointer)python[next++]);
    return whole;
}

gboolean es_runs_compiled(const EsUnwound *unwound)
{
    const struct es_stack_record *record = unwound->record;
    guint32 anchor = record->frames[end_of_group(record, 0)].anchor;
    for (guint i = 0; i < unwound->natives->len; i++) {
        const EsNativeFrame *native = &g_array_index(unwound->natives, EsNativeFrame, i);
        if (!native->code.image) /* `python -X perf` names its trampolines so */
            return !native->code.location.symbol ||
                   !g_str_has_prefix(native->code.location.symbol, "py::");
        if (runs_group(native, anchor, &(guint){0}))
            break;
    }
    return FALSE;
}
