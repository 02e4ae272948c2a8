/* Reading threads, frames and code through the layout. */
#pragma once

#include "python.h"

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

/* The next three are for 3.11 and later. */

static inline const uint8_t *bytecode_of(const void *code)
{
    return (const uint8_t *)code + layout.code_bytecode;
}

static inline size_t bytecode_size(const void *code)
{
    return (size_t)((const struct object *)code)->size * UNIT_BYTES;
}

static inline const uint8_t *position_in(const void *frame)
{
    return FIELD(const uint8_t *, frame, layout.frame_position);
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

/* Whether the frame runs code of the program, and has got as far as its first RESUME. The frame
 * that checks what __init__ returns never does. */
static inline bool has_started(const void *frame)
{
    if (!layout.code_first_traceable)
        return FIELD(int, frame, layout.frame_position) >= 0;
    if (is_entry_frame(frame))
        return false;
    const void *code = code_in(frame);
    return position_in(frame) >=
           bytecode_of(code) +
               (ptrdiff_t)UNIT_BYTES * FIELD(int, code, layout.code_first_traceable);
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
