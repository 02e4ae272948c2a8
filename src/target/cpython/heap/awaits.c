/* A frame that is suspended in `await` or `yield from` has the object that it waits for on its
 * stack of values. That is another coroutine or a generator, a small wrapper round one, or
 * something without a frame, such as the iterator of a future. */
#include "target/cpython/heap/awaits.h"

#include <string.h>

#include "target/cpython/heap/objects.h"

enum {
    MAX_WRAPPERS = 4,
    INSTRUCTION_BYTES = 2,
    /* RESUME follows each yield, and its argument says what kind that was. */
    RESUME_KIND_MASK = 3,
    RESUME_AFTER_YIELD_FROM = 2,
};

/* Older releases of Cython give their own types the same names, so the size is tested too. */
static gboolean has_frame(EsHeap *heap, guint64 object)
{
    const EsType *type = es_type_of(heap, object);
    gint32 bytes = strcmp(type->name, "coroutine") == 0         ? heap->at.coroutine_bytes
                   : strcmp(type->name, "generator") == 0       ? heap->at.generator_bytes
                   : strcmp(type->name, "async_generator") == 0 ? heap->at.async_generator_bytes
                                                                : -1;
    return (gint64)type->bytes == bytes;
}

static guint64 unwrap(EsHeap *heap, guint64 object)
{
    static const char *const wrappers[] = {"async_generator_asend", "async_generator_athrow",
                                           "coroutine_wrapper", "anext_awaitable", NULL};
    for (guint i = 0; i < MAX_WRAPPERS && g_strv_contains(wrappers, es_type_of(heap, object)->name);
         i++)
        object = es_object_field(heap, object);
    return object;
}

static gint8 state_of(EsHeap *heap, guint64 coroutine, guint64 frame)
{
    return es_heap_byte(heap, heap->at.generator_state ? coroutine + heap->at.generator_state
                                                       : frame + heap->at.frame_state);
}

EsCoroutineState es_coroutine_state(EsHeap *heap, guint64 coroutine, guint64 *frame)
{
    const EsHeapLayout *at = &heap->at;
    *frame = 0;
    if (!has_frame(heap, coroutine))
        return ES_COROUTINE_FOREIGN;
    *frame = at->generator_frame ? coroutine + at->generator_frame
                                 : es_heap_word(heap, coroutine + at->generator_frame_pointer);
    return *frame && state_of(heap, coroutine, *frame) < at->state_running ? ES_COROUTINE_SUSPENDED
                                                                           : ES_COROUTINE_RUNNING;
}

/* If it is not, the frame has not begun or is in a plain yield. What then lies on its stack, such
 * as the generator of a `for`, is not awaited. */
static gboolean is_delegating(EsHeap *heap, guint64 coroutine, const EsFrameCopy *frame)
{
    const EsHeapLayout *at = &heap->at;
    if (at->delegating_states)
        return state_of(heap, coroutine, frame->address) >=
               at->state_running - at->delegating_states;
    if (!at->delegating_opcode)
        return (es_heap_byte(heap, frame->position + INSTRUCTION_BYTES + 1) & RESUME_KIND_MASK) >=
               RESUME_AFTER_YIELD_FROM;
    const struct es_layout *layout = heap->walk;
    guint64 bytecode = es_heap_word(heap, frame->code + layout->code_bytecode) + layout->bytes_data;
    guint64 next = bytecode + frame->position * layout->position_scale + INSTRUCTION_BYTES;
    return (gint32)frame->position >= 0 && es_heap_byte(heap, next) == at->delegating_opcode;
}

static guint64 awaited_by(EsHeap *heap, guint64 frame)
{
    const EsHeapLayout *at = &heap->at;
    guint64 base = at->frame_stack_pointer ? es_heap_word(heap, frame + at->frame_stack_pointer)
                                           : frame + heap->objects->frame_locals;
    gint64 depth = at->frame_stack_depth ? es_heap_int(heap, frame + at->frame_stack_depth) : 0;
    return unwrap(heap, es_heap_slot(heap, base + 8 * (depth - at->awaited_depth)));
}

gboolean es_pass_over_awaits(EsHeap *heap, guint64 coroutine, EsPass *pass)
{
    guint64 landmark = 0;
    for (guint depth = 0; depth < ES_MAX_CHAIN && coroutine != landmark; depth++) {
        /* The landmark moves on at each power of two, which finds any loop (Brent's algorithm). */
        if (!(depth & (depth + 1)))
            landmark = coroutine;
        guint64 address;
        EsCoroutineState state = es_coroutine_state(heap, coroutine, &address);
        if (state == ES_COROUTINE_FOREIGN)
            return es_type_of(heap, coroutine)->address != 0;
        EsFrameCopy frame;
        if ((state == ES_COROUTINE_RUNNING && depth) || !es_frame_copy(heap, address, &frame))
            return FALSE;
        g_array_append_val(pass->frames, frame);
        if (state == ES_COROUTINE_RUNNING || !is_delegating(heap, coroutine, &frame))
            return TRUE;
        coroutine = awaited_by(heap, address);
    }
    return FALSE;
}
