#include "agent/dispatch/encode_x86_64.h"

#include <string.h>

#include "evalsnoop/arch.h"

enum {
    REX =
        0x40, /* the prefix that makes an instruction wide, or reaches the upper eight registers */
    NO_INDEX = RSP,
    NO_BASE = 5, /* in the mode with no offset; so %rbp and %r13 always need one */
    REACH_MARGIN_BYTES = 1 << 12,
};

enum mode {
    NO_OFFSET,
    BYTE_OFFSET,
    WORD_OFFSET,
    DIRECT,
};

uint8_t *x86_cursor;

struct operand in_thread(const void *variable)
{
    return (struct operand){.kind = OPERAND_LOCAL,
                            .offset = (int32_t)((uintptr_t)variable - evalsnoop_thread_pointer())};
}

void x86_put_bytes(const void *bytes, size_t size)
{
    x86_cursor = (uint8_t *)memcpy(x86_cursor, bytes, size) + size;
}

static void put_byte(unsigned byte)
{
    *x86_cursor++ = (uint8_t)byte;
}

void x86_put_word(uint32_t word)
{
    x86_put_bytes(&word, sizeof word);
}

void x86_align(size_t bytes)
{
    x86_cursor += -(uintptr_t)x86_cursor % bytes;
}

/* The ModRM and SIB bytes both have this form. */
static void put_fields(unsigned top, unsigned middle, unsigned bottom)
{
    put_byte(top << 6 | (middle & 7) << 3 | (bottom & 7));
}

static void put_memory(unsigned number, struct operand operand)
{
    enum mode mode = operand.offset != (int8_t)operand.offset          ? WORD_OFFSET
                     : operand.offset || (operand.base & 7) == NO_BASE ? BYTE_OFFSET
                                                                       : NO_OFFSET;
    bool has_sib = operand.scale || (operand.base & 7) == RSP;
    put_fields(mode, number, has_sib ? RSP : operand.base);
    if (operand.scale)
        put_fields((unsigned)__builtin_ctz(operand.scale), operand.index, operand.base);
    else if (has_sib)
        put_fields(0, NO_INDEX, operand.base);
    x86_put_bytes(&operand.offset, mode == WORD_OFFSET ? sizeof operand.offset : mode);
}

void x86_put(unsigned instruction, unsigned number, struct operand operand)
{
    unsigned rex =
        (instruction & WIDE ? 8 : 0) | number / 8 << 2 | operand.index / 8 << 1 | operand.base / 8;
    if (operand.kind == OPERAND_LOCAL)
        put_byte(0x64); /* %fs: */
    if (rex)
        put_byte(REX | rex);
    if (instruction & 0xff00)
        put_byte(instruction >> 8);
    put_byte(instruction);
    if (operand.kind == OPERAND_REGISTER) {
        put_fields(DIRECT, number, operand.base);
    } else if (operand.kind == OPERAND_MEMORY) {
        put_memory(number, operand);
    } else {
        put_fields(NO_OFFSET, number, RSP);
        put_fields(0, NO_INDEX, NO_BASE);
        x86_put_word((uint32_t)operand.offset);
    }
}

void x86_put_unary(unsigned instruction, struct operand operand, uint32_t constant)
{
    x86_put(instruction, instruction / WITH_DIGIT(0, 1) & 7, operand);
    if (instruction & THEN_BYTE)
        put_byte(constant);
    if (instruction & THEN_WORD)
        x86_put_word(constant);
}

/* These have the register's number in their opcode. */
static void put_short_form(unsigned rex, unsigned opcode, unsigned number)
{
    if (rex || number >= 8)
        put_byte(REX | rex | number / 8);
    put_byte(opcode | (number & 7));
}

void x86_put_address(unsigned number, const void *address)
{
    put_short_form(8, 0xb8, number);
    x86_put_bytes((const void *)&address, sizeof address);
}

void x86_put_push(unsigned number)
{
    put_short_form(0, 0x50, number);
}

void x86_put_pop(unsigned number)
{
    put_short_form(0, 0x58, number);
}

static intptr_t distance_to(const void *target)
{
    return (intptr_t)((uintptr_t)target - (uintptr_t)x86_cursor);
}

bool x86_can_reach(const void *target)
{
    return distance_to(target) > INT32_MIN + REACH_MARGIN_BYTES &&
           distance_to(target) < INT32_MAX - REACH_MARGIN_BYTES;
}

static void put_long_jump(enum condition condition, const void *target)
{
    if (condition != ALWAYS)
        put_byte(0x0f);
    put_byte(condition == ALWAYS ? 0xe9 : 0x80 | condition);
    x86_put_word((uint32_t)(distance_to(target) - 4));
}

void x86_put_jump(enum condition condition, const void *target)
{
    intptr_t distance = distance_to(target) - 2;
    if (distance != (int8_t)distance) {
        put_long_jump(condition, target);
        return;
    }
    put_byte(condition == ALWAYS ? 0xeb : 0x70 | condition);
    put_byte((unsigned)distance);
}

void x86_put_far_jump(const void *target)
{
    x86_put_bytes("\xff\x25\0\0\0\0", 6); /* jmp *0(%rip) */
    x86_put_bytes((const void *)&target, sizeof target);
}

uint8_t *x86_put_jump_ahead(enum condition condition)
{
    put_long_jump(condition, x86_cursor);
    return x86_cursor;
}

void x86_land(uint8_t *jump)
{
    uint32_t distance = (uint32_t)(x86_cursor - jump);
    memcpy(jump - sizeof distance, &distance, sizeof distance);
}
