/* Finds the built-in or extension function that a frame is calling. It works in steps, as
 * walk_common.h describes.
 *
 * While C code runs, the frame that called it is still at its call instruction, and the callable is
 * still on that frame's stack of values. But the frame does not say how deep that stack is. So the
 * bytecode is scanned from its start, adding up the effect of each instruction. One pass is enough,
 * as the depth at a place is the same by every path. The caller keeps the answer for each site.
 *
 * A frame is also at its call instruction for a while after the call: to collect garbage, run a
 * signal handler or give up the GIL. The result has then replaced the callable, and may be a
 * built-in itself, as that of type(x) is. So the scan also notes the name by which the callable was
 * loaded, and the loader believes only a callable that has that name, unless `is_sure` is set. */
#pragma once

#include "bpf/profile.h"
#include "bpf/walk_cpython.h"

enum {
    ES_UNIT_BYTES = 2,
    ES_CLEARED_PER_STEP = 64,
    ES_HANDLER_FIELDS = 4, /* start, length, handler and depth */
    ES_REACH_IN_OBJECT = 64,
    ES_REACH_IN_BYTECODE = 768,
};

#define ES_TYPE_IS_IMMUTABLE (1ULL << 8)
#define ES_TYPE_IS_HEAP (1ULL << 9)
#define ES_TYPE_IS_READY (1ULL << 12)
#define ES_TYPE_BINDS_LIKE_METHOD (1ULL << 17)
#define ES_TYPE_IS_METACLASS (1ULL << 31)

/* The word at an address, or 0. The object's next fields come with it. */
ES_STEP __u64 es_word_at(struct es_walk *walk, __u64 address)
{
    const __u8 *word = es_walk_view(walk, &walk->objects, address, 8, 0, ES_REACH_IN_OBJECT);
    return word ? ES_WORD(word, 0) : 0;
}

/* Whether the frame is at a call. If so, its site can be scanned for. */
ES_STEP bool es_is_at_call(const struct es_call_layout *calls, struct es_walk *walk,
                           struct es_builtin_search *search, const struct es_caller *caller)
{
    __u8 opcode = 0;
    __u32 position = caller->position;
    search->traits = 0;
    if (position >= ES_UNIT_BYTES * ES_MAX_SCANNED_UNITS)
        return false;
    if (caller->index)
        es_walk_read(walk, &opcode, 1, caller->bytecode + position);
    else
        opcode = (__u8)walk->opcode;
    search->traits = calls->opcodes[opcode].traits;
    return search->traits & ES_OPCODE_CALLS;
}

/* Scanning. Its three kinds of step are each repeated until they return false, in this order. */

ES_STEP void es_scan_begin(const struct es_layout *layout, const struct es_call_layout *calls,
                           struct es_walk *walk, struct es_builtin_search *search,
                           const struct es_caller *caller)
{
    search->bytecode = caller->bytecode;
    search->goal = (__u32)caller->position / ES_UNIT_BYTES;
    search->at = search->number = search->field = search->depth = 0;
    search->site = (struct es_call_site){0};
    if (!calls->frame_values)
        search->site.locals = (__u32)es_word_at(walk, caller->code + calls->code_local_count);
    search->handlers = (struct es_span){0};
    if (calls->code_handlers)
        search->handlers =
            es_walk_bytes(layout, walk, es_word_at(walk, caller->code + calls->code_handlers));
}

ES_STEP bool es_scan_clear(struct es_builtin_search *search, __u32 step)
{
    __u64 first = es_below(step, ES_MAX_SCANNED_UNITS / ES_CLEARED_PER_STEP) * ES_CLEARED_PER_STEP;
    for (int at = 0; at < ES_CLEARED_PER_STEP; at += 8)
        *(es_loose_u64 *)&search->arrivals[first + at] = 0;
    return first + ES_CLEARED_PER_STEP <= search->goal;
}

ES_STEP void es_scan_note_arrival(struct es_builtin_search *search, __u32 place, __u32 depth)
{
    if (place <= search->goal && depth < ES_MAX_VALUES - 1)
        search->arrivals[es_below(place, ES_MAX_SCANNED_UNITS)] = depth + 1;
}

/* Takes one byte of the table of exception handlers, whose numbers have six bits to a byte. */
ES_STEP bool es_scan_handlers(struct es_walk *walk, struct es_builtin_search *search)
{
    if (!search->handlers.size)
        return false;
    const __u8 *byte = es_walk_view(walk, &walk->objects, search->handlers.address, 1, 0, 256);
    if (!byte)
        return false;
    search->handlers.address++;
    search->handlers.size--;
    __u32 number = search->number << 6 | (*byte & 63);
    search->number = *byte & 64 ? number : 0;
    if (*byte & 64)
        return true;
    __u32 field = search->field++ % ES_HANDLER_FIELDS;
    if (field == 2)
        search->handler = number;
    /* The low bit says that the place of the exception is pushed, besides the exception. */
    if (field == 3)
        es_scan_note_arrival(search, search->handler, (number >> 1) + (number & 1) + 1);
    return true;
}

ES_STEP __s32 es_effect_of(const struct es_opcode *opcode, __u32 argument)
{
    __u32 uses = argument;
    if (opcode->use == ES_USES_BIT_0)
        uses = argument & 1;
    else if (opcode->use == ES_USES_BIT_2)
        uses = argument >> 2 & 1;
    else if (opcode->use == ES_USES_FOUR_FLAGS)
        uses = (argument & 1) + (argument >> 1 & 1) + (argument >> 2 & 1) + (argument >> 3 & 1);
    else if (opcode->use == ES_USES_BOTH_BYTES)
        uses = (argument & 255) + (argument >> 8);
    return opcode->effect + opcode->per_use * (__s32)(uses & 0xffff);
}

ES_STEP struct es_spelling *es_spelling_at(struct es_builtin_search *search, __s32 place)
{
    return &search->spellings[es_below((__u32)place, ES_MAX_VALUES)];
}

/* Notes how the values are spelt that an instruction leaves on top of the stack. */
ES_STEP void es_scan_spell(struct es_builtin_search *search, const struct es_opcode *opcode,
                           __u32 argument, __s32 effect)
{
    struct es_spelling spelling = {0, 0};
    __u32 index =
        opcode->traits & ES_OPCODE_HAS_HALVES ? argument & 15 : argument >> opcode->name_shift;
    if (opcode->traits & ES_OPCODE_LOADS_LOCAL && index < ES_SPELT_UNKNOWN) {
        spelling.name = ES_SPELT_LOCAL | index;
    } else if (opcode->traits & ES_OPCODE_LOADS_NAME && index < ES_SPELT_UNKNOWN - 1) {
        __u16 parent = es_spelling_at(search, search->depth - 1)->name;
        spelling.name = index + 1;
        spelling.parent = !opcode->takes ? 0 : parent ? parent : ES_SPELT_UNKNOWN;
    }
    *es_spelling_at(search, search->depth + effect - 1) = spelling;
    if (effect + opcode->takes > 1)
        *es_spelling_at(search, search->depth + effect - 2) = spelling;
}

/* Takes one instruction. At the goal, it sets search->site. */
ES_STEP bool es_scan_instruction(const struct es_call_layout *calls, struct es_walk *walk,
                                 struct es_builtin_search *search)
{
    __u32 at = search->at;
    if (at > search->goal)
        return false;
    const __u8 *unit =
        es_walk_view(walk, &walk->objects, search->bytecode + ES_UNIT_BYTES * (__u64)at,
                     ES_UNIT_BYTES, 0, ES_REACH_IN_BYTECODE);
    if (!unit)
        return false;
    const struct es_opcode *opcode = &calls->opcodes[unit[0]];
    __u32 argument = search->number << 8 | unit[1], traits = opcode->traits;
    __u8 arrival = search->arrivals[es_below(at, ES_MAX_SCANNED_UNITS)];
    if (arrival && search->depth > 0) /* two paths meet, each with a value of its own */
        es_spelling_at(search, search->depth - 1)->name = 0;
    if (arrival)
        search->depth = arrival - 1;
    search->number = traits & ES_OPCODE_EXTENDS ? argument : 0;
    search->at = at + 1 + opcode->caches;
    if (!(traits & ES_OPCODE_KNOWN) || search->depth < 0)
        return traits & ES_OPCODE_KNOWN;

    __s32 effect = es_effect_of(opcode, argument), after = search->depth + effect;
    if ((__u32)after >= ES_MAX_VALUES - 1)
        return false;
    if (at == search->goal) { /* the result goes where the call begins */
        search->site.place = after;
        search->site.spellings[0] = *es_spelling_at(search, after - 1);
        search->site.spellings[1] = *es_spelling_at(search, after);
        return false;
    }
    if (traits & (ES_OPCODE_JUMPS_BY | ES_OPCODE_JUMPS_TO))
        es_scan_note_arrival(search,
                             (traits & ES_OPCODE_JUMPS_BY ? search->at : 0) +
                                 argument * calls->jump_bytes / ES_UNIT_BYTES,
                             after + opcode->if_jumping);
    if (!(traits & ES_OPCODE_KEEPS))
        es_scan_spell(search, opcode, argument, effect);
    if (!(traits & ES_OPCODE_PREPARES))
        search->depth = traits & ES_OPCODE_ENDS ? -1 : after;
    return true;
}

/* The callable */

/* All zeros if the type cannot be read. A type that is not on the heap never goes away or changes
 * its shape, so that is kept for later walks. */
ES_STEP const struct es_shape *es_shape_of(const struct es_layout *layout,
                                           const struct es_call_layout *calls, struct es_walk *walk,
                                           struct es_builtin_search *search, __u64 type)
{
    struct es_shape *shape = &search->shapes[es_below(es_mix(0, type) >> 32, ES_RECENT_SHAPES)];
    if (shape->type == type + walk->salt)
        return shape;
    es_walk_copy(walk, search->type_copy, calls->type_weak_list + 8, type);
    __u64 flags = ES_WORD(search->type_copy, calls->type_flags);
    *shape = (struct es_shape){
        .type = (flags & (ES_TYPE_IS_HEAP | ES_TYPE_IS_READY)) == ES_TYPE_IS_READY
                    ? type + walk->salt
                    : 0,
        .flags = flags,
        .vectorcall = ES_WORD(search->type_copy, calls->type_vectorcall),
        .weak_list = ES_WORD(search->type_copy, calls->type_weak_list),
        .size = ES_WORD(search->type_copy, layout->type_size),
    };
    return shape;
}

/* The type that a bound method is named for. That of a class method is the object itself. */
ES_STEP __u64 es_owner_of(const struct es_layout *layout, const struct es_call_layout *calls,
                          struct es_walk *walk, struct es_builtin_search *search, __u64 self)
{
    __u64 type = self ? es_word_at(walk, self + layout->object_type) : 0;
    if (type && es_shape_of(layout, calls, walk, search, type)->flags & ES_TYPE_IS_METACLASS)
        return self;
    return type;
}

/* Types are told apart by their shapes here, and by their names in the loader. A name could be on a
 * page that is not resident, as after a fork. */
ES_STEP bool es_builtin_classify(const struct es_layout *layout, const struct es_call_layout *calls,
                                 struct es_walk *walk, struct es_builtin_search *search,
                                 __u64 callable)
{
    struct es_builtin *found = &search->found;
    __u64 type = found->type = es_word_at(walk, callable + layout->object_type);
    if (!type)
        return false;
    const struct es_shape *shape = es_shape_of(layout, calls, walk, search, type);
    __u64 flags = shape->flags, vectorcall = shape->vectorcall, weak_list = shape->weak_list;
    if (flags & ES_TYPE_IS_METACLASS) {
        found->kind = ES_BUILTIN_TYPE;
        found->owner = callable;
        flags = es_shape_of(layout, calls, walk, search, callable)->flags;
        return (flags & (ES_TYPE_IS_HEAP | ES_TYPE_IS_IMMUTABLE)) != ES_TYPE_IS_HEAP;
    }
    if (vectorcall == calls->builtin_vectorcall && weak_list == calls->builtin_weak_list) {
        found->kind = ES_BUILTIN_FUNCTION;
        found->method = es_word_at(walk, callable + calls->builtin_method);
        found->module = es_word_at(walk, callable + calls->builtin_module);
        __u64 self = es_word_at(walk, callable + calls->builtin_self);
        found->owner = es_owner_of(layout, calls, walk, search, self);
    } else if (vectorcall == calls->descriptor_vectorcall && !weak_list &&
               flags & ES_TYPE_BINDS_LIKE_METHOD) {
        found->kind = ES_BUILTIN_METHOD;
        found->method = es_word_at(walk, callable + calls->descriptor_method);
        found->owner = es_word_at(walk, callable + calls->descriptor_owner);
    } else {
        found->kind = ES_BUILTIN_OBJECT;
    }
    return found->kind != ES_BUILTIN_OBJECT ||
           (vectorcall && (shape->size != calls->function_bytes || flags & ES_TYPE_IS_HEAP));
}

ES_STEP __u64 es_value_at(const struct es_layout *layout, struct es_walk *walk, __u64 values,
                          __u64 index)
{
    const __u8 *value =
        es_walk_view(walk, &walk->frames, values + 8 * index, 8, ES_REACH_TO_CALLERS, 8);
    return value ? ES_WORD(value, 0) & ~(__u64)layout->frame_code_tags : 0;
}

/* The frame's stack of values. */
ES_STEP __u64 es_values_of(const struct es_call_layout *calls, struct es_walk *walk,
                           const struct es_caller *caller, const struct es_call_site *site)
{
    if (calls->frame_values)
        return es_word_at(walk, caller->frame + calls->frame_values);
    return caller->frame + calls->frame_locals + 8ULL * site->locals;
}

/* Sets the strings of search->found. Returns whether they say all of how it is spelt. */
ES_STEP bool es_builtin_spell(const struct es_call_layout *calls, struct es_walk *walk,
                              struct es_builtin *found, __u64 code, struct es_spelling spelling)
{
    if (!spelling.name || spelling.name & ES_SPELT_LOCAL)
        return false;
    __u64 before_names = es_word_at(walk, code + calls->code_names) + calls->tuple_items - 8;
    found->name = es_word_at(walk, before_names + 8ULL * spelling.name);
    if (found->kind == ES_BUILTIN_OBJECT && spelling.parent && spelling.parent < ES_SPELT_UNKNOWN)
        found->parent = es_word_at(walk, before_names + 8ULL * spelling.parent);
    return spelling.parent != ES_SPELT_UNKNOWN;
}

/* Fills search->found with what the frame calls at search->site. Returns whether that may be worth
 * a frame of its own. */
ES_STEP bool es_builtin_find(const struct es_layout *layout, const struct es_call_layout *calls,
                             struct es_walk *walk, struct es_builtin_search *search,
                             const struct es_caller *caller)
{
    struct es_builtin *found = &search->found;
    const struct es_call_site *site = &search->site;
    if (!site->place)
        return false;
    *found = (struct es_builtin){0};
    __u64 values = es_values_of(calls, walk, caller, site);
    __u64 callable = es_value_at(layout, walk, values, site->place - 1);
    struct es_spelling spelling = site->spellings[0];
    if (!callable && search->traits & ES_OPCODE_PAIRS) {
        callable = es_value_at(layout, walk, values, site->place);
        spelling = site->spellings[1];
        found->is_sure = true; /* the result would have filled the empty place */
    }
    if (!callable || !es_builtin_classify(layout, calls, walk, search, callable))
        return false;
    if (spelling.name & ES_SPELT_LOCAL)
        found->is_sure |= callable == es_value_at(layout, walk, caller->frame + calls->frame_locals,
                                                  spelling.name & ~ES_SPELT_LOCAL);
    bool is_spelt = es_builtin_spell(calls, walk, found, caller->code, spelling);
    /* An object that has called Python code is mostly a wrapper that goes by that code's name. */
    return found->kind == ES_BUILTIN_OBJECT ? is_spelt && !caller->index
                                            : found->is_sure || found->name;
}

/* Adds what has been found to a stack that has room for it, and to the walk's hash. Returns its
 * id. */
ES_STEP __u64 es_add_builtin(struct es_stack_record *stack, struct es_walk *walk,
                             const struct es_builtin *found, const struct es_caller *caller)
{
    __u64 id = es_mix(es_mix(walk->salt, found->kind << 1 | found->is_sure), found->type);
    id = es_mix(es_mix(es_mix(id, found->method), found->owner), found->module);
    id = es_mix(es_mix(id, found->name), found->parent);
    stack->builtins[es_below(stack->builtin_count++, ES_MAX_BUILTINS)] =
        (struct es_walked_builtin){id, caller->index};
    walk->hash = es_mix(es_mix(walk->hash, id), caller->index);
    return id;
}
