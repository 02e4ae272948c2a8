/* The walker of PyPy's stacks. It reads what PyPy keeps at all times for its own profiler, vmprof,
 * and so needs nothing in the process. It works in steps, as walk_common.h describes. walk->runtime
 * is the bias of PyPy's image. The target's memory may hold anything.
 *
 * Each thread has a linked stack of entries. An interpreted call has an entry with the id of its
 * code. A run of compiled code has one entry, with its stack pointer, however many calls the JIT
 * has inlined into it. From that comes the address that the code has reached, and a map gives the
 * ids of the calls that are open at that address. Finding the address relies on how x86-64 makes
 * calls, so the loader accepts no other build.
 *
 * An id is a serial number, never used again. Names come from the code object that has it, which
 * must be searched for in a registry of weak references. */
#pragma once

#include "bpf/pypy.h"
#include "bpf/walk_common.h"

enum {
    ES_PYPY_ENTRY_INTERPRETED = 1,
    ES_PYPY_ENTRY_COMPILED = 3,
    ES_PYPY_FRAME_BYTES = 256, /* a compiled entry lies this close above its stack pointer */
    ES_PYPY_LEVELS = 8,
    ES_PYPY_MOVED = -42, /* the type of an object that the collector has copied elsewhere */
    /* A handover takes some 150 bytes after its call, and a return at least 100 more. */
    ES_PYPY_HANDOVER_BYTES = 200,
    ES_PYPY_MAX_REENTERED = 8,
};

/* Threads */

/* Takes the block at `address` if it is the thread's, which shows in that one of its fields holds
 * the thread pointer. It leaves the block in walk->copy, or zeros. */
ES_STEP bool es_pypy_adopt(const struct es_pypy_layout *layout, struct es_walk *walk,
                           struct es_pypy_walk *pypy, __u64 address)
{
    es_walk_copy(walk, walk->copy, layout->thread_stack + 8, address);
    if (ES_INT(walk->copy, 0) != ES_PYPY_THREAD_READY)
        return false;
    for (__u32 at = ES_PYPY_THREAD_NEXT + 8; at < 8 * ES_PYPY_THREAD_WORDS; at += 8) {
        if (at >= layout->thread_stack)
            break;
        if (ES_WORD(walk->copy, at) == walk->thread_pointer) {
            pypy->block_offset = address - walk->thread_pointer;
            pypy->entry = ES_WORD(walk->copy, layout->thread_stack);
            pypy->phase = ES_PYPY_AT_ENTRY;
            return true;
        }
    }
    return false;
}

/* Begins a walk. Returns whether es_pypy_step() is next. */
ES_STEP bool es_pypy_begin(const struct es_pypy_layout *layout, struct es_walk *walk,
                           struct es_pypy_walk *pypy)
{
    es_walk_rewind(walk);
    walk->outcome = ES_WALK_CUT;
    pypy->entries = pypy->is_in_trace = pypy->innermost_inlined = pypy->latest_root = 0;
    pypy->steps_left = ES_PYPY_MAX_STEPS;
    for (int i = 0; i < ES_PYPY_RECENT_TRACES; i++)
        pypy->recent[i].address = 0;
    if (es_pypy_adopt(layout, walk, pypy, walk->thread_pointer + pypy->block_offset))
        return true;
    pypy->phase = ES_PYPY_FINDING_THREAD;
    /* Until the dynamic linker has relocated the list, PyPy has not started. */
    if (!es_walk_word(walk, &pypy->node, walk->runtime + layout->threads + ES_PYPY_THREAD_NEXT) ||
        pypy->node == layout->threads)
        return es_walk_end(walk, ES_WALK_COMPLETE);
    return true;
}

ES_STEP bool es_pypy_find_thread(const struct es_pypy_layout *layout, struct es_walk *walk,
                                 struct es_pypy_walk *pypy)
{
    if (pypy->node == walk->runtime + layout->threads) /* the thread has never run Python */
        return es_walk_end(walk, ES_WALK_COMPLETE);
    if (es_pypy_adopt(layout, walk, pypy, pypy->node))
        return true;
    pypy->node = ES_WORD(walk->copy, ES_PYPY_THREAD_NEXT);
    return pypy->node || es_walk_end(walk, ES_WALK_NO_THREAD);
}

/* Frames */

ES_STEP bool es_pypy_report(struct es_walk *walk, struct es_walked_frame *frames, __u64 id,
                            __s32 how)
{
    if (!id) /* the JIT also compiles what is not Python, such as regular expressions */
        return true;
    if (id % 4)
        return es_walk_end(walk, ES_WALK_BAD_CODE);
    if (walk->depth >= ES_MAX_DEPTH)
        return es_walk_end(walk, ES_WALK_CUT);
    frames[es_below(walk->depth++, ES_MAX_DEPTH)] =
        (struct es_walked_frame){es_pypy_key(walk->salt, id), how};
    walk->hash = es_mix(walk->hash, id + how);
    return true;
}

ES_STEP struct es_pypy_trace *es_pypy_recent(struct es_pypy_walk *pypy, __u64 address)
{
    return &pypy->recent[es_below(es_mix(0, address) >> 32, ES_PYPY_RECENT_TRACES)];
}

ES_STEP bool es_pypy_open_trace(struct es_pypy_walk *pypy)
{
    pypy->range = pypy->inlined_count = pypy->ending = pypy->ended = 0;
    pypy->phase = ES_PYPY_READING_INHERITED;
    return true;
}

/* Begins the search for the next address that the compiled code of an entry may have reached.
 *
 * If that code has called something, its return address is just below its stack pointer, or one
 * word further for the few helpers that take an argument on the stack. If it has not, it is where
 * the thread is. What lies below the thread's own stack pointer is stale, and is never used. */
ES_STEP bool es_pypy_guess(const struct es_pypy_layout *layout, struct es_walk *walk,
                           struct es_pypy_walk *pypy)
{
    __u32 guess = ++pypy->guess;
    __u64 slot = pypy->frame - 8ULL * guess, address = walk->instruction_pointer;
    bool is_innermost = pypy->entries == 1;
    if (guess <= 2 && (!is_innermost || slot >= walk->stack_pointer)) {
        es_walk_word(walk, &address, slot);
        address--; /* into the call instruction */
    } else if (!is_innermost || pypy->frame - walk->stack_pointer > 16) {
        return es_walk_end(walk, ES_WALK_BAD_FRAME);
    } else if (guess <= 3) {
        pypy->guess = 3;
    } else {
        /* A guard has failed, and the code has jumped to the exit that all traces share. */
        pypy->phase = ES_PYPY_AT_ENTRY;
        return true;
    }
    /* Recursion passes the same few addresses again and again. */
    pypy->trace = *es_pypy_recent(pypy, address);
    if (address && pypy->trace.address == address)
        return es_pypy_open_trace(pypy);
    pypy->trace.address = address;
    pypy->node = walk->runtime + layout->traces;
    pypy->level = ES_PYPY_LEVELS;
    pypy->phase = ES_PYPY_FINDING_TRACE;
    return true;
}

ES_STEP bool es_pypy_take_entry(const struct es_pypy_layout *layout, struct es_walk *walk,
                                struct es_pypy_walk *pypy, struct es_walked_frame *frames)
{
    struct {
        __u64 next, value, kind;
    } entry;
    __u64 address = pypy->entry;
    if (!address)
        return es_walk_end(walk, ES_WALK_COMPLETE);
    es_walk_read(walk, &entry, sizeof entry, address);
    pypy->entry = entry.next;
    pypy->entries++;
    if (entry.kind == ES_PYPY_ENTRY_INTERPRETED) {
        /* A call that began in the interpreter keeps its entry when it goes on compiled. */
        bool is_reported = entry.value == pypy->latest_root;
        pypy->latest_root = 0;
        return is_reported || es_pypy_report(walk, frames, entry.value, ES_PYPY_INTERPRETED);
    }
    if (entry.kind != ES_PYPY_ENTRY_COMPILED || address - entry.value > ES_PYPY_FRAME_BYTES)
        return es_walk_end(walk, ES_WALK_BAD_FRAME);
    pypy->is_in_trace |= pypy->entries == 1;
    if (pypy->entries == 1 && !walk->stack_pointer) /* the caller could not tell where it is */
        return true;
    pypy->frame = entry.value;
    pypy->guess = 0;
    return es_pypy_guess(layout, walk, pypy);
}

/* A node of the skip list has the start of a trace, a pointer to its description, and a link for
 * each of its levels. The description follows the links. */
ES_STEP bool es_pypy_find_trace(const struct es_pypy_layout *layout, struct es_walk *walk,
                                struct es_pypy_walk *pypy)
{
    struct es_pypy_trace *trace = &pypy->trace;
    if (pypy->level) {
        __u64 next, start;
        es_walk_word(walk, &next, pypy->node + 8 + 8ULL * pypy->level);
        if (next && es_walk_word(walk, &start, next) && start <= trace->address)
            pypy->node = next;
        else
            pypy->level--;
        return true;
    }
    struct {
        __u64 start, description;
    } node;
    struct {
        __u32 size, words;
        __u64 ranges;
    } description;
    es_walk_read(walk, &node, sizeof node, pypy->node);
    if (node.description - pypy->node > sizeof node + 8ULL * ES_PYPY_LEVELS ||
        !es_walk_read(walk, &description, sizeof description, node.description) ||
        trace->address - node.start >= description.size)
        return es_pypy_guess(layout, walk, pypy);
    *trace = (struct es_pypy_trace){trace->address, node.start, description.ranges,
                                    description.size, description.words};
    *es_pypy_recent(pypy, trace->address) = *trace;
    return es_pypy_open_trace(pypy);
}

/* The calls that are open in a trace
 *
 * Its first ranges start at 0. One is the function that it is of. A bridge, which is the trace that
 * follows when a guard fails, also inherits the calls that were open at that guard. But those can
 * be too many, because a guard may resume at an earlier point, before some of them began. PyPy's
 * map then has calls that are not open, and it passes them on to further bridges. Two things give
 * them away: the bridge enters the first of them anew, and it leaves fewer than it inherits. */

struct es_pypy_range {
    __u64 id, start, stop, after;
};

/* Past the last range, it gives one that starts after all code. */
ES_STEP bool es_pypy_get_range(struct es_walk *walk, const struct es_pypy_walk *pypy,
                               struct es_pypy_range *range)
{
    *range = (struct es_pypy_range){.start = ~0ULL};
    if (pypy->range >= pypy->trace.words)
        return true;
    const __u8 *bytes = es_walk_view(walk, &walk->frames, pypy->trace.ranges + 8 * pypy->range,
                                     sizeof *range, 0, ES_WINDOW_BYTES / 2);
    if (!bytes || ES_WORD(bytes, 24) <= pypy->range)
        return es_walk_end(walk, ES_WALK_BAD_FRAME);
    *range = (struct es_pypy_range){ES_WORD(bytes, 0), ES_WORD(bytes, 8), ES_WORD(bytes, 16),
                                    ES_WORD(bytes, 24)};
    return true;
}

ES_STEP __u64 es_pypy_inlined(const struct es_pypy_walk *pypy, __u64 index)
{
    return pypy->inlined[es_below(index, ES_PYPY_MAX_INLINED)];
}

/* Adds the call, and goes on to the ranges within it. */
ES_STEP bool es_pypy_enter(struct es_walk *walk, struct es_pypy_walk *pypy,
                           const struct es_pypy_range *range, __u64 offset)
{
    if (pypy->inlined_count >= ES_PYPY_MAX_INLINED)
        return es_walk_end(walk, ES_WALK_BAD_FRAME);
    pypy->inlined[es_below(pypy->inlined_count++, ES_PYPY_MAX_INLINED)] = range->id;
    if (range->stop > offset)
        pypy->rest = range->stop - offset;
    pypy->range += 4;
    return true;
}

ES_STEP bool es_pypy_read_inherited(struct es_walk *walk, struct es_pypy_walk *pypy,
                                    const struct es_pypy_range *range, __u64 offset)
{
    if (range->start == ~0ULL || (range->start && pypy->range)) {
        pypy->resumed = pypy->inlined_count;
        pypy->phase = ES_PYPY_SEEKING_REENTRY;
        return true;
    }
    pypy->ending += range->stop < pypy->trace.size;
    pypy->ended += range->stop <= offset;
    pypy->first_end = range->stop;
    return es_pypy_enter(walk, pypy, range, offset);
}

/* Keeps the inherited calls that are really open. The outermost always stays, since it also owns
 * the code for rare cases, which lies past the end of all ranges. */
ES_STEP bool es_pypy_settle(struct es_pypy_walk *pypy)
{
    __u64 resumed = pypy->resumed;
    pypy->range = 4 * pypy->inlined_count;
    pypy->first_real = resumed > pypy->ending ? resumed - pypy->ending : 1;
    if (resumed > pypy->first_real + pypy->ended)
        pypy->inlined_count = resumed - pypy->ended;
    else if (resumed)
        pypy->inlined_count = pypy->first_real = 1;
    pypy->phase = ES_PYPY_READING_RANGES;
    return true;
}

/* Goes through the calls that a bridge makes before it leaves any that it has inherited. */
ES_STEP bool es_pypy_seek_reentry(struct es_pypy_walk *pypy, const struct es_pypy_range *range)
{
    __u64 count = pypy->inlined_count;
    if (count <= 1 || range->start >= pypy->first_end)
        return es_pypy_settle(pypy);
    for (__u64 back = 1; back <= ES_PYPY_MAX_REENTERED && back < count; back++)
        if (count - back >= pypy->ending && count - back < pypy->resumed &&
            es_pypy_inlined(pypy, count - back) == range->id)
            pypy->resumed = count - back;
    pypy->range = range->after;
    return true;
}

/* When an inlined function comes to a loop, the trace hands the rest of that call to the loop's own
 * trace, so both name it. The range of the function then ends with that handover. A recursive call
 * looks the same, but for the work of returning that follows it. */
ES_STEP bool es_pypy_has_handed_over(const struct es_pypy_walk *pypy)
{
    return pypy->inlined_count > pypy->first_real && pypy->rest <= ES_PYPY_HANDOVER_BYTES &&
           es_pypy_inlined(pypy, pypy->inlined_count - 1) == pypy->latest_root;
}

ES_STEP bool es_pypy_read_range(struct es_walk *walk, struct es_pypy_walk *pypy,
                                const struct es_pypy_range *range, __u64 offset)
{
    if (range->start <= offset && offset < range->stop)
        return es_pypy_enter(walk, pypy, range, offset);
    pypy->range = range->after;
    if (range->start <= offset)
        return true;
    pypy->inlined_count -= es_pypy_has_handed_over(pypy);
    pypy->latest_root = pypy->inlined_count ? pypy->inlined[0] : 0;
    if (pypy->entries == 1 && pypy->inlined_count)
        pypy->innermost_inlined = pypy->inlined_count - pypy->first_real;
    pypy->phase = ES_PYPY_REPORTING;
    return true;
}

ES_STEP bool es_pypy_take_range(struct es_walk *walk, struct es_pypy_walk *pypy)
{
    struct es_pypy_range range;
    __u64 offset = pypy->trace.address - pypy->trace.start;
    if (!es_pypy_get_range(walk, pypy, &range))
        return false;
    if (pypy->phase == ES_PYPY_READING_INHERITED)
        return es_pypy_read_inherited(walk, pypy, &range, offset);
    if (pypy->phase == ES_PYPY_SEEKING_REENTRY)
        return es_pypy_seek_reentry(pypy, &range);
    return es_pypy_read_range(walk, pypy, &range, offset);
}

ES_STEP bool es_pypy_report_inlined(struct es_walk *walk, struct es_pypy_walk *pypy,
                                    struct es_walked_frame *frames)
{
    if (!pypy->inlined_count) {
        pypy->phase = ES_PYPY_AT_ENTRY;
        return true;
    }
    if (--pypy->inlined_count < pypy->first_real)
        pypy->inlined_count = 0;
    return es_pypy_report(walk, frames, es_pypy_inlined(pypy, pypy->inlined_count),
                          ES_PYPY_COMPILED);
}

ES_STEP bool es_pypy_step(const struct es_pypy_layout *layout, struct es_walk *walk,
                          struct es_pypy_walk *pypy, struct es_walked_frame *frames)
{
    switch (pypy->phase) {
    case ES_PYPY_FINDING_THREAD:
        return es_pypy_find_thread(layout, walk, pypy);
    case ES_PYPY_FINDING_TRACE:
        return es_pypy_find_trace(layout, walk, pypy);
    case ES_PYPY_AT_ENTRY:
        return es_pypy_take_entry(layout, walk, pypy, frames);
    case ES_PYPY_REPORTING:
        return es_pypy_report_inlined(walk, pypy, frames);
    default:
        return es_pypy_take_range(walk, pypy);
    }
}

/* Code objects */

/* Copies the start of an object, and returns its address, or 0. The collector may be at work: an
 * object that it has moved has its new address in place of its first field. */
ES_STEP __u64 es_pypy_load(struct es_walk *walk, __u8 *copy, __u32 size, __u64 address)
{
    if (!address || !es_walk_copy(walk, copy, size, address))
        return 0;
    if (ES_INT(copy, 0) != ES_PYPY_MOVED)
        return address;
    address = ES_WORD(copy, 8);
    return es_walk_copy(walk, copy, size, address) ? address : 0;
}

ES_STEP struct es_span es_pypy_text(const struct es_pypy_layout *layout, struct es_walk *walk,
                                    __u64 object)
{
    object = es_pypy_load(walk, walk->copy, ES_PYPY_TEXT_DATA, object);
    __u64 size = ES_WORD(walk->copy, ES_PYPY_TEXT_LENGTH);
    if (!object || (__u32)ES_INT(walk->copy, 0) != layout->text_type || size >> 28)
        return (struct es_span){0};
    return (struct es_span){object + ES_PYPY_TEXT_DATA, (__u32)size, ES_WIDTH_UTF8};
}

/* A search notes the slot of all code that it passes, so most end at their first try. A hint is
 * checked before it is believed, and one table serves all processes. Those that were forked from
 * each other have the same bias, and so share theirs. */
ES_STEP __u32 *es_pypy_hint(const struct es_walk *walk, __u32 *hints, __u64 id)
{
    return &hints[es_below(id / 4 + es_mix(0, walk->runtime), ES_PYPY_HINTS)];
}

/* Sets walk->code and walk->code_copy if this slot has the code that is wanted. */
ES_STEP void es_pypy_try_slot(const struct es_pypy_layout *layout, struct es_walk *walk,
                              struct es_pypy_walk *pypy, __u32 *hints, __u64 slot)
{
    const __u8 *item =
        es_walk_view(walk, &walk->objects, pypy->slots + ES_PYPY_ITEMS + 8 * slot, 8, 0, 504);
    if (!item)
        pypy->slots_left = 0;
    /* Slots that were never used all hold the same dead reference. */
    if (!item || ES_WORD(item, 0) == pypy->latest_reference)
        return;
    pypy->latest_reference = ES_WORD(item, 0);
    if (!es_pypy_load(walk, walk->copy, ES_PYPY_REFERENT + 8, pypy->latest_reference))
        return;
    __u64 code = es_pypy_load(walk, walk->code_copy, layout->code_bytes,
                              ES_WORD(walk->copy, ES_PYPY_REFERENT));
    if (!code || (__u32)ES_INT(walk->code_copy, 0) != layout->code_type)
        return;
    __u64 id = ES_WORD(walk->code_copy, layout->code_id);
    *es_pypy_hint(walk, hints, id) = slot;
    if (id == pypy->wanted)
        walk->code = code;
}

/* Slots are given out from the top down, so the newest code is just above the next free one. */
ES_STEP __u64 es_pypy_newest_slot(const struct es_pypy_layout *layout, struct es_walk *walk)
{
    __u64 list, slot;
    es_walk_word(walk, &list, walk->runtime + layout->registry + ES_PYPY_FREE_SLOTS);
    if (!es_pypy_load(walk, walk->copy, ES_PYPY_ITEMS + 8, list))
        return 0;
    __u64 count = ES_WORD(walk->copy, ES_PYPY_LENGTH), items = ES_WORD(walk->copy, ES_PYPY_ITEMS);
    return count && es_walk_word(walk, &slot, items + ES_PYPY_ITEMS + 8 * (count - 1)) ? slot + 1
                                                                                       : 0;
}

/* Begins the search for the code with this id. es_pypy_search() goes on with it. */
ES_STEP void es_pypy_seek(const struct es_pypy_layout *layout, struct es_walk *walk,
                          struct es_pypy_walk *pypy, __u32 *hints, __u64 id)
{
    pypy->wanted = id;
    walk->code = walk->objects.end = pypy->latest_reference = pypy->slots_left = 0;
    es_walk_word(walk, &pypy->slots, walk->runtime + layout->registry + ES_PYPY_SLOTS);
    if (!(pypy->slots = es_pypy_load(walk, walk->copy, ES_PYPY_ITEMS, pypy->slots)))
        return;
    pypy->slot_count = pypy->slots_left = ES_WORD(walk->copy, ES_PYPY_LENGTH);
    __u64 hint = *es_pypy_hint(walk, hints, id);
    if (hint < pypy->slot_count)
        es_pypy_try_slot(layout, walk, pypy, hints, hint);
    if (!walk->code)
        pypy->slot = es_pypy_newest_slot(layout, walk);
}

/* One step of the search. When it ends, walk->code is the object, or 0. */
ES_STEP bool es_pypy_search(const struct es_pypy_layout *layout, struct es_walk *walk,
                            struct es_pypy_walk *pypy, __u32 *hints)
{
    if (walk->code || !pypy->slots_left || !pypy->steps_left)
        return false;
    pypy->slots_left--;
    pypy->steps_left--;
    if (pypy->slot >= pypy->slot_count)
        pypy->slot = 0;
    es_pypy_try_slot(layout, walk, pypy, hints, pypy->slot++);
    return true;
}
