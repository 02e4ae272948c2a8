/* Reading bytecode: its instructions, its lines, and its prelude, which is the header that has a
 * function's signature, name and table of lines. */
#include "bytecode.h"

#include "heap.h"

struct prelude {
    size_t name; /* an index in the module's table of strings */
    bool is_generator;
    const byte *lines, *end_of_lines, *first;
};

static struct prelude prelude_of(const byte *at)
{
    MP_BC_PRELUDE_SIG_DECODE(at);
    MP_BC_PRELUDE_SIZE_DECODE(at);
    struct prelude prelude = {mp_decode_uint_value(at), scope_flags & MP_SCOPE_FLAG_GENERATOR, at,
                              at + n_info, at + n_info + n_cell};
    for (size_t names = 1 + n_pos_args + n_kwonly_args; names; names--)
        prelude.lines = mp_decode_uint_skip(prelude.lines);
    return prelude;
}

qstr evalsnoop_micropython_name_of(const mp_obj_fun_bc_t *function)
{
    return function->context->constants.qstr_table[prelude_of(function->bytecode).name];
}

bool evalsnoop_micropython_is_generator(const byte *code)
{
    return prelude_of(code).is_generator;
}

static uint32_t line_in(const struct prelude *prelude, const byte *here)
{
    return (uint32_t)mp_bytecode_get_source_line(prelude->lines, prelude->end_of_lines,
                                                 (size_t)(here - prelude->first));
}

uint32_t evalsnoop_micropython_line_at(const byte *code, const byte *here)
{
    struct prelude prelude = prelude_of(code);
    return line_in(&prelude, here);
}

/* A pass over a function's instructions. Bytecode does not record its length. It ends at an
 * instruction that never falls through, unless an earlier one jumps past that. */
struct walk {
    const byte *here, *next;
    const byte *reachable; /* the furthest instruction that is known to be reachable */
};

static bool falls_through(byte opcode)
{
    return opcode != MP_BC_JUMP && opcode != MP_BC_UNWIND_JUMP && opcode != MP_BC_POP_EXCEPT_JUMP &&
           !(opcode >= MP_BC_RETURN_VALUE && opcode <= MP_BC_RAISE_FROM);
}

/* Reads a jump's operand, and returns where it leads. */
static const byte *read_target(byte opcode, const byte **at)
{
    ptrdiff_t distance = *(*at)++, bias = 0x40;
    if (distance & 0x80) {
        distance = (distance & 0x7f) | *(*at)++ << 7;
        bias = 0x4000;
    }
    return *at + distance - (opcode <= MP_BC_POP_JUMP_IF_FALSE ? bias : 0);
}

static struct walk walk_of(const struct prelude *prelude)
{
    return (struct walk){NULL, prelude->first, prelude->first};
}

static bool advance(struct walk *walk)
{
    if (walk->next > walk->reachable)
        return false;
    walk->here = walk->next;
    byte opcode = *walk->next++;
    if (MP_BC_FORMAT(opcode) == MP_BC_FORMAT_OFFSET) {
        const byte *target = read_target(opcode, &walk->next);
        walk->reachable = MAX(walk->reachable, target);
    } else if (MP_BC_FORMAT(opcode) != MP_BC_FORMAT_BYTE) {
        walk->next = mp_decode_uint_skip(walk->next);
    }
    walk->next += !(opcode & MP_BC_MASK_EXTRA_BYTE);
    if (falls_through(opcode))
        walk->reachable = MAX(walk->reachable, walk->next);
    return true;
}

/* The line of a `def` is not recorded, so this is the first of its body. Instructions that come
 * before any statement are on line 1. */
uint32_t evalsnoop_micropython_first_line(const byte *code)
{
    struct prelude prelude = prelude_of(code);
    uint32_t line = 1;
    for (struct walk walk = walk_of(&prelude); line == 1 && advance(&walk);)
        line = line_in(&prelude, walk.here);
    return line;
}

size_t evalsnoop_micropython_count_children(const byte *code)
{
    struct prelude prelude = prelude_of(code);
    size_t count = 0;
    for (struct walk walk = walk_of(&prelude); advance(&walk);) {
        byte opcode = *walk.here;
        if (opcode == MP_BC_MAKE_FUNCTION || opcode == MP_BC_MAKE_FUNCTION_DEFARGS ||
            opcode == MP_BC_MAKE_CLOSURE || opcode == MP_BC_MAKE_CLOSURE_DEFARGS)
            count = MAX(count, mp_decode_uint_value(walk.here + 1) + 1);
    }
    return count;
}

/* There is a place for each byte, those of the prelude included, which have no line. */
size_t evalsnoop_micropython_count_places(const void *code)
{
    struct prelude prelude = prelude_of(code);
    struct walk walk = walk_of(&prelude);
    while (advance(&walk))
        continue;
    return (size_t)(walk.next - (const byte *)code);
}

/* As for sys.settrace, any instruction starts its line if the one before it was on another. */
void evalsnoop_micropython_fill_places(const void *code, struct evalsnoop_place *places)
{
    evalsnoop_micropython_watch(code);
    struct prelude prelude = prelude_of(code);
    for (struct walk walk = walk_of(&prelude); advance(&walk);) {
        uint32_t line = line_in(&prelude, walk.here);
        places[walk.here - (const byte *)code] = (struct evalsnoop_place){line, line};
    }
}
