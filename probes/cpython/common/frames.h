/* Reading threads, frames and code through the layout. */
#pragma once

#include "objects.h"

enum {
    UNIT_BYTES = 2,     /* of bytecode: an opcode, then its argument */
    REFERENCE_TAGS = 3, /* from 3.14, a frame keeps flags in the low bits of its references */
};

enum {
    CODE_IS_NESTED = 0x10,
    CODE_IS_GENERATOR = 0x20,
    CODE_IS_COROUTINE = 0x80 | 0x100 | 0x200, /* of any kind, or an asynchronous generator */
};

static inline const void *frame_of_thread(const void *thread)
{
    const void *frame = FIELD(const void *, thread, layout.thread_frame);
    return layout.thread_has_cframe ? FIELD(const void *, frame, layout.cframe_frame) : frame;
}

static inline const void *untagged(const void *frame, uint32_t offset)
{
    return (const void *)(FIELD(uintptr_t, frame, offset) & ~(uintptr_t)REFERENCE_TAGS);
}

static inline const void *code_in(const void *frame)
{
    return untagged(frame, layout.frame_code);
}

static inline const uint8_t *bytecode_of(const void *code)
{
    return layout.position_scale ? data_of(object_at(code, layout.code_bytecode))
                                 : (const uint8_t *)code + layout.code_bytecode;
}

static inline size_t bytecode_size(const void *code)
{
    return layout.position_scale ? length_of(object_at(code, layout.code_bytecode))
                                 : length_of(code) * UNIT_BYTES;
}

/* One of the copies of the bytecode that a build with no GIL keeps. They follow their number. */
static inline const uint8_t *bytecode_copy(const void *code, size_t index)
{
    return FIELD(const uint8_t *const *, code, layout.code_copies)[1 + index];
}

/* The bytecode that the frame runs. */
static inline const uint8_t *bytecode_in(const void *frame)
{
    if (layout.code_copies)
        return bytecode_copy(code_in(frame), FIELD(uint32_t, frame, layout.frame_copy_index));
    return bytecode_of(code_in(frame));
}

/* Whether the thread's frame is in another thread's copy. Its next RESUME then only moves it to the
 * thread's own, and is dispatched again there. */
static inline bool is_in_foreign_copy(const void *thread)
{
    return layout.code_copies &&
           FIELD(uint32_t, frame_of_thread(thread), layout.frame_copy_index) !=
               FIELD(uint32_t, thread, layout.thread_copy_index);
}

/* The bottom of the frame's stack of values. */
static inline void *const *values_of(const void *frame)
{
    if (layout.frame_stack)
        return FIELD(void *const *, frame, layout.frame_stack);
    return &FIELD(void *const, frame, layout.frame_locals) +
           FIELD(int, code_in(frame), layout.code_local_count);
}

/* From 3.11: the instruction that the frame has begun last. */
static inline const uint8_t *position_in(const void *frame)
{
    return FIELD(const uint8_t *, frame, layout.frame_position);
}

/* The same in any version, in bytes from the first. It may be negative in a new frame. */
static inline ptrdiff_t offset_in(const void *frame)
{
    if (layout.position_scale)
        return FIELD(int, frame, layout.frame_position) * (ptrdiff_t)layout.position_scale;
    return position_in(frame) - bytecode_in(frame);
}

/* The unit of the code's first RESUME; 0 before 3.11. */
static inline size_t first_traceable(const void *code)
{
    return layout.code_first_traceable ? FIELD(uint32_t, code, layout.code_first_traceable) : 0;
}

/* From 3.13: whether the code's instrumentation is older than the interpreter's. */
static inline bool is_outdated(const void *code, const void *state)
{
    return layout.code_instrumentation && (FIELD(uint32_t, code, layout.code_instrumentation) ^
                                           FIELD(uint32_t, state, layout.thread_instrumentation)) >
                                              UINT8_MAX; /* those are flags */
}

/* From 3.12, CPython puts a frame of its own at each entry from C. */
static inline bool is_entry_frame(const void *frame)
{
    return layout.owner_entry && FIELD(uint8_t, frame, layout.frame_owner) >= layout.owner_entry;
}

/* Whether the frame is CPython's own: that one, or the one that checks what __init__ returns. */
static inline bool is_bookkeeping(const void *frame)
{
    return is_entry_frame(frame) ||
           first_traceable(code_in(frame)) * UNIT_BYTES >= bytecode_size(code_in(frame));
}

/* Whether the frame runs code of the program, and has got as far as its first RESUME. */
static inline bool has_started(const void *frame)
{
    return !is_entry_frame(frame) &&
           offset_in(frame) >= (ptrdiff_t)(UNIT_BYTES * first_traceable(code_in(frame)));
}

static inline const void *frame_below(const void *frame)
{
    return FIELD(const void *, frame, layout.frame_previous);
}

/* The first frame that has started, from this one down; or NULL. Before 3.11 a frame's call begins
 * as it enters the chain, and a trace function hears of it before it has started. */
static inline const void *nearest_started(const void *frame)
{
    while (frame && layout.code_first_traceable && !has_started(frame))
        frame = frame_below(frame);
    return frame;
}

static inline const void *caller_of(const void *frame)
{
    return nearest_started(frame_below(frame));
}

static inline const void *code_of_interest(const void **from)
{
    const void *frame = *from;
    while (frame && (evalsnoop_passes_over(code_in(frame)) || !has_started(frame)))
        frame = frame_below(frame);
    *from = frame ? frame_below(frame) : NULL;
    return frame ? code_in(frame) : NULL;
}
