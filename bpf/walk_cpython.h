/* The walker of CPython's own frames, which needs no probes. It works in steps, as walk_common.h
 * describes, and takes every offset from a struct es_layout.
 *
 * A thread's state is found by going through the interpreter's own list for the one that holds the
 * thread pointer. Unlike thread-local storage, that list looks the same under every C library and
 * every way of linking, and it still names a thread that has let go of the GIL. The caller keeps
 * the answer, and es_walk_resume() checks it cheaply the next time.
 *
 * One read copies a code object, or a dozen frames. Frames are reported innermost first, by a code
 * id and a position; names and lines are worked out later. The target's memory may hold anything.
 *
 * No frame is taken over from an earlier walk. Other code can come to have the same address and
 * the same frame, byte for byte, and to rule that out takes the very reads that would be saved. */
#pragma once

#include "bpf/walk_common.h"

enum {
    ES_CHUNK_BYTES = 16384, /* CPython's stack of frames grows by this much at a time */
    /* How far a read of a frame reaches beyond it. */
    ES_REACH_TO_CALLERS = 2048,
    ES_REACH_TO_VALUES = 256,
    ES_REACH_UP_C_STACK = 2048,
};

/* Threads */

/* Whether the state in `copy` is the one that the thread runs on. If so, frames can be walked. */
ES_STEP bool es_walk_adopt(const struct es_layout *layout, struct es_walk *walk)
{
    __u32 mask = layout->thread_bound_mask;
    __u64 pthread = ES_WORD(walk->copy, layout->thread_id);
    /* The oldest state is the last in the list. */
    bool is_founders =
        ES_POINTER_LAGS && walk->is_founder && !ES_WORD(walk->copy, layout->thread_next);
    if (!(is_founders || es_is_thread(pthread, walk->thread_pointer)) ||
        (ES_INT(walk->copy, layout->thread_status) & mask) != mask)
        return false;
    __u64 frame = ES_WORD(walk->copy, layout->thread_frame);
    walk->cframe = walk->first_cframe = layout->thread_has_cframe ? frame : 0;
    if (layout->thread_has_cframe && !es_walk_word(walk, &frame, frame + layout->cframe_frame))
        return es_walk_end(walk, ES_WALK_BAD_FRAME);
    if (!frame && !mask)
        return false;
    if (is_founders)
        walk->thread_pointer = pthread;
    walk->frame = frame;
    walk->outcome = ES_WALK_CUT;
    return true;
}

/* Reads an earlier walk's state into `copy`. Returns whether a search could still come to it. */
ES_STEP bool es_walk_is_listed(const struct es_layout *layout, struct es_walk *walk, __u64 thread)
{
    if (!es_walk_copy(walk, walk->copy, layout->thread_bytes, thread))
        return false;
    /* A thread can have a state in each interpreter. If this version does not mark the one in use,
     * that of the newest interpreter is preferred, so an older one cannot be trusted without a
     * search. */
    __u64 interpreter = ES_WORD(walk->copy, layout->thread_interpreter), newest;
    if (!layout->thread_bound_mask &&
        (!es_walk_word(walk, &newest, walk->runtime + layout->runtime_interpreters) ||
         interpreter != newest))
        return false;
    /* A freed state can look alive, but the list no longer leads to it. */
    __u64 previous = ES_WORD(walk->copy, layout->thread_previous), linked;
    __u64 link =
        previous ? previous + layout->thread_next : interpreter + layout->interpreter_threads;
    return es_walk_word(walk, &linked, link) && linked == thread;
}

/* Begins a walk, and tries `thread`, an earlier walk's state or 0. Returns true if that still
 * holds. Otherwise, es_walk_find_thread() is next. */
ES_STEP bool es_walk_resume(const struct es_layout *layout, struct es_walk *walk, __u64 thread)
{
    es_walk_rewind(walk);
    walk->thread = walk->frame = 0;
    walk->outcome = ES_WALK_NO_THREAD;
    if (thread && es_walk_is_listed(layout, walk, thread) && es_walk_adopt(layout, walk)) {
        walk->thread = thread;
        return true;
    }
    /* A failure leaves 0, and is no error: the page is first touched when CPython starts, and there
     * are no frames before that. */
    es_walk_word(walk, &walk->interpreter, walk->runtime + layout->runtime_interpreters);
    return false;
}

/* One step of the search for the thread's state. When the search ends, the outcome is ES_WALK_CUT
 * if it has found one, so that frames can be walked. */
ES_STEP bool es_walk_find_thread(const struct es_layout *layout, struct es_walk *walk)
{
    if (!walk->thread) {
        __u64 interpreter = walk->interpreter;
        if (!interpreter)
            return es_walk_end(walk, ES_WALK_COMPLETE);
        return es_walk_word(walk, &walk->thread, interpreter + layout->interpreter_threads) &&
               es_walk_word(walk, &walk->interpreter, interpreter + layout->interpreter_next);
    }
    if (!es_walk_copy(walk, walk->copy, layout->thread_bytes, walk->thread) ||
        es_walk_adopt(layout, walk))
        return false;
    walk->thread = ES_WORD(walk->copy, layout->thread_next);
    return walk->outcome == ES_WALK_NO_THREAD;
}

/* Code objects */

/* Reads a few words into walk->piece. Even an empty string or bytes object has that many from its
 * length field on. */
ES_STEP bool es_walk_piece(struct es_walk *walk, __u64 address)
{
    const __u8 *bytes = es_walk_view(walk, &walk->objects, address, sizeof walk->piece, 0, 160);
    for (int i = 0; i < ES_PIECE_WORDS; i++)
        walk->piece[i] = bytes ? ES_WORD(bytes, 8 * i) : 0;
    return bytes != 0;
}

#define ES_PIECE(walk, offset) ((walk)->piece[(offset) / 8 % ES_PIECE_WORDS])

ES_STEP struct es_span es_walk_bytes(const struct es_layout *layout, struct es_walk *walk,
                                     __u64 object)
{
    __u64 size;
    if (!es_walk_word(walk, &size, object + layout->bytes_size) || size >> 28)
        return (struct es_span){0};
    return (struct es_span){object + layout->bytes_data, (__u32)size, 1};
}

ES_STEP struct es_span es_walk_text(const struct es_layout *layout, struct es_walk *walk,
                                    __u64 object)
{
    if (!es_walk_piece(walk, object + layout->text_length))
        return (struct es_span){0};
    __u64 length = walk->piece[0], data = object + layout->text_compact_data;
    __u64 state = ES_PIECE(walk, layout->text_state - layout->text_length);
    state >>= layout->text_kind_shift & 31;
    __u32 width = state & 7;
    bool compact = state & 8, ascii = state & 16;
    if (compact && ascii)
        data = object + layout->text_ascii_data;
    if (length >> 28 || (width != 1 && width != 2 && width != 4) ||
        (!compact && !es_walk_word(walk, &data, data)))
        return (struct es_span){0};
    return (struct es_span){data, (__u32)length * width, width};
}

/* A hash of a string's size and its last bytes, which is where generated names differ. For a short
 * string it takes in some of the object's header. Should that change, the only harm is that the
 * code gets a second id. */
ES_STEP __u64 es_walk_fingerprint(struct es_walk *walk, struct es_span span)
{
    es_walk_piece(walk, span.address + span.size - sizeof walk->piece);
    __u64 fingerprint = span.size;
    for (int i = 0; i < ES_PIECE_WORDS; i++)
        fingerprint = es_mix(fingerprint, walk->piece[i]);
    return fingerprint;
}

/* A hash of the fields of code_copy that never change. */
ES_STEP __u64 es_walk_code_header(const struct es_layout *layout, const struct es_walk *walk)
{
    __u64 hash = es_mix(walk->code, ES_WORD(walk->code_copy, layout->code_name));
    hash = es_mix(hash, ES_WORD(walk->code_copy, layout->code_file));
    hash = es_mix(hash, ES_WORD(walk->code_copy, layout->code_lines));
    hash = es_mix(hash, ES_INT(walk->code_copy, layout->code_first_line));
    return layout->code_version ? es_mix(hash, ES_INT(walk->code_copy, layout->code_version))
                                : hash;
}

/* An id for the code in code_copy. Its address will not do, nor those of its names, because
 * addresses are reused. So where code has no serial number, some of its contents are hashed too. */
ES_STEP __u64 es_walk_code_id(const struct es_layout *layout, struct es_walk *walk)
{
    __u64 id = es_mix(walk->salt, es_walk_code_header(layout, walk));
    if (layout->code_version && ES_INT(walk->code_copy, layout->code_version))
        return id;
    __u64 file = ES_WORD(walk->code_copy, layout->code_file);
    if (file != walk->file)
        walk->file_fingerprint = es_walk_fingerprint(walk, es_walk_text(layout, walk, file));
    walk->file = file;
    __u64 name = ES_WORD(walk->code_copy, layout->code_name), name_fingerprint;
    if (!es_walk_word(walk, &name_fingerprint, name + layout->text_hash) ||
        name_fingerprint == ~0ULL)
        name_fingerprint = es_walk_fingerprint(walk, es_walk_text(layout, walk, name));
    id = es_mix(es_mix(id, walk->file_fingerprint), name_fingerprint);
    /* Last come the size of the table of lines, and its first bytes. */
    es_walk_piece(walk, ES_WORD(walk->code_copy, layout->code_lines) + layout->bytes_size);
    __u32 data = layout->bytes_data - layout->bytes_size;
    return es_mix(es_mix(es_mix(id, walk->piece[0]), ES_PIECE(walk, data)),
                  ES_PIECE(walk, data + 8));
}

ES_STEP bool es_walk_load_code(const struct es_layout *layout, struct es_walk *walk, __u64 code)
{
    if (code && code == walk->code)
        return true;
    if (!es_walk_copy(walk, walk->code_copy, layout->code_bytes, code))
        return es_walk_end(walk, ES_WALK_BAD_CODE);
    __u64 type = ES_WORD(walk->code_copy, layout->object_type), size;
    if (layout->code_type_size && (!type || type + walk->salt != walk->code_type) &&
        (!es_walk_word(walk, &size, type + layout->type_size) || size != layout->code_type_size))
        return es_walk_end(walk, ES_WALK_BAD_CODE);
    walk->code_type = type + walk->salt;
    walk->code = code;
    walk->code_id = es_walk_code_id(layout, walk);
    return true;
}

/* Like es_walk_load_code(), but a walk reads each code object only once, and code_copy may then be
 * another's. Returns NULL if the walk has ended. */
ES_STEP const struct es_recent_code *es_walk_code(const struct es_layout *layout,
                                                  struct es_walk *walk, __u64 address)
{
    struct es_recent_code *code =
        &walk->recent_codes[es_below(address >> 4 ^ address >> 10, ES_RECENT_CODES)];
    if (code->address == address && code->walk == walk->serial)
        return code;
    if (!es_walk_load_code(layout, walk, address))
        return 0;
    *code = (struct es_recent_code){
        .address = address,
        .walk = walk->serial,
        .id = walk->code_id,
        .bytecode = layout->position_scale
                        ? ES_WORD(walk->code_copy, layout->code_bytecode) + layout->bytes_data
                        : address + layout->code_bytecode,
        .copies = ES_WORD(walk->code_copy, layout->code_copies),
        .first_traceable = 2 * (__u32)ES_INT(walk->code_copy, layout->code_first_traceable),
        .has_executors = layout->code_executors && ES_WORD(walk->code_copy, layout->code_executors),
    };
    return code;
}

/* Frames */

/* A text of the function that the frame in `copy` runs, or of its caller's. */
ES_STEP struct es_span es_walk_function_text(const struct es_layout *layout, struct es_walk *walk,
                                             enum es_function_text which)
{
    __u64 function = ES_WORD(walk->copy, layout->frame_function), text;
    if (which == ES_FUNCTION_CALLERS_NAME)
        es_walk_word(walk, &function,
                     ES_WORD(walk->copy, layout->frame_previous) + layout->frame_function);
    function &= ~(__u64)layout->frame_code_tags;
    es_walk_word(
        walk, &text,
        function + (which == ES_FUNCTION_MODULE ? layout->function_module : layout->function_name));
    return es_walk_text(layout, walk, text);
}

/* Where the bytecode begins that the frame in `copy` runs, or 0. */
ES_STEP __u64 es_walk_bytecode(const struct es_layout *layout, struct es_walk *walk,
                               const struct es_recent_code *code)
{
    __u64 index = layout->frame_copy_index ? ES_INT(walk->copy, layout->frame_copy_index) : 0;
    if (!index)
        return code->bytecode;
    __u64 bytecode;
    return es_walk_word(walk, &bytecode, code->copies + 8 * (1 + index)) ? bytecode : 0;
}

/* Reports the frame in `copy`, unless the interpreter's own tracebacks would hide it. */
ES_STEP bool es_walk_report(const struct es_layout *layout, struct es_walk *walk,
                            struct es_walked_frame *frames)
{
    __u64 address = ES_WORD(walk->copy, layout->frame_code) & ~(__u64)layout->frame_code_tags;
    const struct es_recent_code *code = es_walk_code(layout, walk, address);
    if (!code)
        return false;
    __u64 bytecode = es_walk_bytecode(layout, walk, code);
    if (!bytecode)
        return es_walk_end(walk, ES_WALK_BAD_CODE);
    __s64 position =
        layout->position_scale
            ? (__s64)ES_INT(walk->copy, layout->frame_position) * layout->position_scale
            : (__s64)(ES_WORD(walk->copy, layout->frame_position) - bytecode);
    if (position < -2 || position >= 1 << 28)
        return es_walk_end(walk, ES_WALK_TORN);
    if (layout->code_first_traceable &&
        ES_FIELD(__u8, walk->copy, layout->frame_owner) != layout->owner_generator &&
        position < code->first_traceable)
        return true;

    __u32 depth = walk->depth;
    if (depth >= ES_MAX_DEPTH)
        return false;
    __u8 opcode;
    if (!depth && position >= 0 && es_walk_read(walk, &opcode, 1, bytecode + position))
        walk->opcode = opcode;
    frames[depth] = (struct es_walked_frame){code->id, (__s32)position};
    __u64 count = walk->caller_count;
    if ((walk->at_entry || !depth) && count < ES_MAX_CALLERS) {
        walk->callers[count] =
            (struct es_caller){walk->frame, address, code->id, bytecode, (__s32)position, depth};
        walk->caller_count = count + 1;
    }
    walk->depth = depth + 1;
    walk->hash = es_mix(es_mix(walk->hash, code->id), position);
    walk->root_frame = walk->frame;
    if (code->has_executors)
        walk->jit = ES_JIT_MAYBE;
    return true;
}

/* Copies the current frame to `copy`. From 3.11 a caller's frame mostly lies just below its
 * callee's, so one window reaches that way. The frames in between that mark calls from C lie on the
 * C stack, each above the last, and have a window of their own, which generators share. */
ES_STEP bool es_walk_copy_frame(const struct es_layout *layout, struct es_walk *walk)
{
    bool is_stacked = !walk->stacked || walk->stacked - walk->frame < ES_CHUNK_BYTES;
    __u64 before = layout->frame_owner ? ES_REACH_TO_CALLERS : 0;
    const __u8 *frame = is_stacked ? es_walk_view(walk, &walk->frames, walk->frame,
                                                  layout->frame_bytes, before, ES_REACH_TO_VALUES)
                                   : es_walk_view(walk, &walk->strays, walk->frame,
                                                  layout->frame_bytes, 0, ES_REACH_UP_C_STACK);
    if (!frame)
        return false;
    for (int at = 0; at < ES_FRAME_BYTES; at += 8)
        *(es_loose_u64 *)&walk->copy[at] = ES_WORD(frame, at);
    if (layout->frame_owner && !ES_FIELD(__u8, walk->copy, layout->frame_owner))
        walk->stacked = walk->frame;
    return true;
}

ES_STEP bool es_walk_pass_frame(const struct es_layout *layout, struct es_walk *walk,
                                struct es_walked_frame *frames)
{
    /* The outermost frame of a whole chain was called from C. If it was not, the chain is half
     * linked. */
    if (!walk->frame)
        return es_walk_end(walk, walk->at_entry ? ES_WALK_COMPLETE : ES_WALK_TORN);
    if (walk->frame == walk->landmark)
        return es_walk_end(walk, ES_WALK_TORN);
    /* The landmark moves on at each power of two, which finds any loop (Brent's algorithm). */
    __u32 steps = walk->steps++;
    if (!(steps & (steps + 1)))
        walk->landmark = walk->frame;
    if (!es_walk_copy_frame(layout, walk))
        return es_walk_end(walk, ES_WALK_BAD_FRAME);
    bool is_entry_marker = layout->owner_entry &&
                           ES_FIELD(__u8, walk->copy, layout->frame_owner) >= layout->owner_entry;
    if (!is_entry_marker && !es_walk_report(layout, walk, frames))
        return false;

    __u32 anchor = ES_ANCHOR_UNKNOWN;
    if (layout->owner_entry) {
        anchor = is_entry_marker ? (__u32)walk->frame : 0;
    } else if (layout->frame_is_entry) {
        anchor = ES_FIELD(__u8, walk->copy, layout->frame_is_entry) ? (__u32)walk->cframe : 0;
        if (anchor && !es_walk_word(walk, &walk->cframe, walk->cframe + layout->cframe_previous))
            return es_walk_end(walk, ES_WALK_BAD_FRAME);
    }
    __u32 latest = walk->depth - 1;
    if (latest < ES_MAX_DEPTH && !frames[latest].anchor)
        frames[latest].anchor = anchor;
    walk->at_entry = anchor != 0;
    walk->frame = ES_WORD(walk->copy, layout->frame_previous);
    return true;
}

/* One step of the walk over frames. If it comes to code that the walk has not met before, code_copy
 * holds that afterwards. */
ES_STEP bool es_walk_frame(const struct es_layout *layout, struct es_walk *walk,
                           struct es_walked_frame *frames)
{
    if (es_walk_pass_frame(layout, walk, frames))
        return true;
    /* The walk has ended. If it failed at its very first frame, the thread may be entering the
     * interpreter from C, which links a new cframe first and fills in its frame afterwards. In
     * between, the thread's stack is still that of the cframe before, so the walk starts again from
     * there. */
    __u64 cframe = walk->first_cframe, frame;
    if (walk->outcome <= ES_WALK_COMPLETE || !cframe || walk->depth ||
        !es_walk_word(walk, &cframe, cframe + layout->cframe_previous) ||
        !es_walk_word(walk, &frame, cframe + layout->cframe_frame) || !frame)
        return false;
    es_walk_rewind(walk);
    walk->first_cframe = 0;
    walk->cframe = cframe;
    walk->frame = frame;
    walk->outcome = ES_WALK_CUT;
    return true;
}
