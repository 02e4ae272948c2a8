/* The walker of shadow stacks. Those are arrays of live frames, which the probe runtime keeps for
 * each thread of an interpreter that offers EVALSNOOP_FEATURE_PROFILE; evalsnoop/abi.h has their
 * layout.
 *
 * It works in steps, as walk_common.h describes. walk->runtime is the address of the control block.
 * Frames are reported by the probe runtime's ids, with their line as their position. The target's
 * memory may hold anything. */
#pragma once

#include "bpf/walk_common.h"

#define ES_CONTROL_FIELD(walk, field) \
    ((walk)->runtime + __builtin_offsetof(struct evalsnoop_control, field))

/* Finds the thread's stack for the tracer with this token. Returns whether it can be walked. */
ES_STEP bool es_shadow_begin(struct es_walk *walk, __u64 token)
{
    es_walk_rewind(walk);
    walk->opcode_id = walk->shadow.thread = 0;
    __u32 state;
    __u64 offset;
    /* Until the interpreter is running, the thread may not even have its thread-local storage. */
    if (!es_walk_read(walk, &state, sizeof state, ES_CONTROL_FIELD(walk, state)) ||
        state != EVALSNOOP_STATE_RUNNING)
        return es_walk_end(walk, ES_WALK_COMPLETE);
    struct evalsnoop_sampled_thread *thread = &walk->sampled;
    if (!es_walk_word(walk, &offset, ES_CONTROL_FIELD(walk, thread_offset)) ||
        !es_walk_read(walk, thread, sizeof *thread, walk->thread_pointer + offset))
        return es_walk_end(walk, ES_WALK_NO_THREAD);

    struct evalsnoop_shadow_view *view = &walk->shadow;
    for (int slot = 0; slot < EVALSNOOP_SLOTS; slot++) {
        if (!thread->shadows[slot] ||
            !es_walk_read(walk, view, sizeof *view, thread->shadows[slot]) ||
            view->token != token || view->owner != walk->thread_pointer + offset)
            continue;
        if (!view->top)
            return es_walk_end(walk, ES_WALK_TORN);
        if (view->top < view->bottom || !view->unit ||
            (view->top - view->bottom) % sizeof(struct evalsnoop_shadow_frame))
            return es_walk_end(walk, ES_WALK_BAD_FRAME);
        walk->outcome = ES_WALK_CUT;
        return true;
    }
    view->thread = 0;
    return es_walk_end(walk, thread->may_have_frames ? ES_WALK_UNSEEN : ES_WALK_COMPLETE);
}

/* Returns the line at a frame's position, and notes the opcode if it is the innermost frame. A
 * frame that has not started may have any position; it then has no line and no opcode. */
ES_STEP __u32 es_shadow_locate(struct es_walk *walk, __u64 record,
                               const struct evalsnoop_shadow_code *code, __u64 position)
{
    __u64 unit = (position - code->first) / walk->shadow.unit;
    if (position < code->first || (code->units && unit >= code->units))
        return 0;
    __u8 opcode;
    if (!walk->depth && es_walk_read(walk, &opcode, sizeof opcode, position))
        es_walk_word(walk, &walk->opcode_id,
                     ES_CONTROL_FIELD(walk, opcode_ids) + opcode * sizeof walk->opcode_id);
    struct evalsnoop_place place;
    if (!code->units ||
        !es_walk_read(walk, &place, sizeof place, record + sizeof *code + unit * sizeof place))
        return 0;
    return place.continues ? place.continues : place.starts;
}

ES_STEP bool es_shadow_frame(struct es_walk *walk, struct es_walked_frame *frames)
{
    struct evalsnoop_shadow_view *view = &walk->shadow;
    struct evalsnoop_shadow_frame entry;
    struct evalsnoop_shadow_code code;
    if (view->top == view->bottom)
        return es_walk_end(walk, ES_WALK_COMPLETE);
    const __u8 *bytes = es_walk_view(walk, &walk->frames, view->top, sizeof entry, 512, 0);
    if (!bytes)
        return es_walk_end(walk, ES_WALK_BAD_FRAME);
    entry = (struct evalsnoop_shadow_frame){ES_WORD(bytes, 0), ES_WORD(bytes, 8)};
    view->top -= sizeof entry;
    if (!entry.code)
        return true;
    if (walk->depth >= ES_MAX_DEPTH)
        return es_walk_end(walk, ES_WALK_CUT);
    if (!es_walk_read(walk, &code, sizeof code, entry.code))
        return es_walk_end(walk, ES_WALK_BAD_CODE);
    __u64 position = 0;
    if (code.first && !es_walk_word(walk, &position, entry.frame + view->position_offset))
        return es_walk_end(walk, ES_WALK_BAD_FRAME);
    __u32 line = code.first ? es_shadow_locate(walk, entry.code, &code, position) : 0;
    frames[es_below(walk->depth++, ES_MAX_DEPTH)] = (struct es_walked_frame){code.id, (__s32)line};
    walk->hash = es_mix(es_mix(walk->hash, code.id), walk->opcode_id + line);
    return true;
}
