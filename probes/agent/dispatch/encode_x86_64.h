/* Encoding x86-64 instructions. Each is written at one cursor, so only one thread at a time may use
 * this. Registers are known by the processor's numbers for them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RAX = 0,
    RSP = 4,
    RSI = 6,
    RDI = 7,
};

/* An instruction's opcode, of one or two bytes. It works on 32 bits unless it is made WIDE. Those
 * with no register operand have a further digit of opcode in its place. */
#define WIDE (1 << 16)
#define WITH_DIGIT(opcode, digit) ((opcode) | (digit) << 17)
#define THEN_BYTE (1 << 20) /* a constant of that size follows */
#define THEN_WORD (1 << 21) /* likewise, of four bytes */

enum instruction {
    /* With a register and another operand. */
    X86_LOAD = 0x8b,
    X86_STORE = 0x89,
    X86_ADD = 0x03,
    X86_SUBTRACT = 0x2b,
    X86_COMPARE = 0x3b,
    X86_TEST = 0x85,
    X86_MULTIPLY = 0x69, /* by a word, which must follow */
    X86_LOAD_VECTOR = 0x0f28,
    X86_STORE_VECTOR = 0x0f29,
    /* With one operand, and perhaps a constant. */
    X86_SET = WITH_DIGIT(0xc7, 0) | THEN_WORD,
    X86_ADD_CONSTANT = WITH_DIGIT(0x81, 0) | THEN_WORD,
    X86_AND_CONSTANT = WITH_DIGIT(0x81, 4) | THEN_WORD,
    X86_COMPARE_CONSTANT = WITH_DIGIT(0x83, 7) | THEN_BYTE,
    X86_COMPARE_BYTE = WITH_DIGIT(0x80, 7) | THEN_BYTE,
    X86_SHIFT_LEFT = WITH_DIGIT(0xc1, 4) | THEN_BYTE,
    X86_SHIFT_RIGHT = WITH_DIGIT(0xc1, 5) | THEN_BYTE,
    X86_INCREMENT = WITH_DIGIT(0xff, 0),
    X86_DECREMENT = WITH_DIGIT(0xff, 1),
    X86_CALL = WITH_DIGIT(0xff, 2),
    X86_JUMP = WITH_DIGIT(0xff, 4),
};

/* Comparisons are unsigned, and put the register first. */
enum condition {
    IF_BELOW = 2,
    IF_NOT_BELOW = 3,
    IF_EQUAL = 4,
    IF_NOT_EQUAL = 5,
    IF_NEGATIVE = 8,
    ALWAYS = 16,
};

struct operand {
    enum {
        OPERAND_REGISTER,
        OPERAND_MEMORY,
        OPERAND_LOCAL, /* at `offset` from the thread pointer */
    } kind;
    unsigned base, index, scale; /* a scale of 0 means that there is no index */
    int32_t offset;
};

static inline struct operand in_register(unsigned number)
{
    return (struct operand){OPERAND_REGISTER, number, 0, 0, 0};
}

static inline struct operand in_array(unsigned base, unsigned index, unsigned scale, size_t offset)
{
    return (struct operand){OPERAND_MEMORY, base, index, scale, (int32_t)offset};
}

static inline struct operand in_memory(unsigned base, size_t offset)
{
    return in_array(base, 0, 0, offset);
}

#pragma GCC visibility push(hidden)

/* A thread-local variable, which must lie at the same offset in every thread. */
struct operand in_thread(const void *variable);

extern uint8_t *x86_cursor;

void x86_put_bytes(const void *bytes, size_t size);
void x86_put_word(uint32_t word);
void x86_align(size_t bytes);

void x86_put(unsigned instruction, unsigned number, struct operand operand);
/* The constant is ignored by an instruction that takes none. */
void x86_put_unary(unsigned instruction, struct operand operand, uint32_t constant);
void x86_put_address(unsigned number, const void *address); /* loads it into that register */
void x86_put_push(unsigned number);
void x86_put_pop(unsigned number);

/* Whether a 32-bit offset from anywhere in the next few instructions can reach that address. */
bool x86_can_reach(const void *target);
/* The first needs a target within reach. */
void x86_put_jump(enum condition condition, const void *target);
void x86_put_far_jump(const void *target);
/* A jump to code that is not written yet. Give the result to x86_land() when the cursor is there.
 */
uint8_t *x86_put_jump_ahead(enum condition condition);
void x86_land(uint8_t *jump);

#pragma GCC visibility pop
